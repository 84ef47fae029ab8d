#!/usr/bin/env bash
# Paths with blanks, quotes and bytes that are not UTF-8 work in response files, reproducers and traces.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
odd=$'a b\'c"d\\e$f#g\xff'
mkdir "$odd"; cp answer.o "$odd/$odd.o"; llvm-ar rcT "$odd/libthin.a" "$odd/$odd.o"
echo '{ local: spare; };' > "$odd/versions"
step "on the command line"
"$LD" start.o -L "$odd" -lthin --version-script="$odd/versions" -o "$odd/app" --reproduce=case.tar --time-trace
answers "./$odd/app"; python3 -m json.tool "$odd/app.time-trace" > /dev/null
step "in the reproducer's response file"
mv "$odd/app" first; rm -r "$odd"; tar -xf case.tar
(cd case; "$LD" @response.txt); cmp case/app first
step "in OFFLD_FLAGS"
OFFLD_FLAGS="'-Map=my map' -o my\\ app" "$LD" start.o answer.o -o overridden
answers "./my app"; [ -s "my map" ]; [ ! -e overridden ]
HELD="an awkward path survives the command line, a reproducer, a trace and OFFLD_FLAGS"
