#!/usr/bin/env bash
# Same inputs, same bytes: at 1 and 8 threads, in another directory, and over an older, longer output.
# The build id must change when only device code does.
. "$(dirname "$0")/../parts/prelude.sh"
use sparse
mkdir one
awk 'BEGIN { print "extern \"C\" int puts(const char *);\ntemplate <int N> int t() { static thread_local int n; return n += puts(\"common\"); }"
  for (i = 0; i < 150; i++) printf "int fNNN_%d() { return t<%d>() + puts(\"text NNN %d\") + puts(\"shared %d\"); }\n", i, i, i, i }' > u.cpp
clang++ -g -fPIC -ffunction-sections -S u.cpp
for i in 100 101 102 103 104 105 106 107 108 109 110 111; do sed "s/NNN/$i/g" u.s | clang -c -x assembler - -o one/u$i.o; done
blob fat DEVICECODEDEVICE; grow fat.o 3000000; mv fat.o one; cp -r one two
go() { (cd "$1"; "$LD" --threads="$2" -shared --no-gc-sections --build-id --eh-frame-hdr --hash-style=both u*.o fat.o -o lib.so) || fail "link failed"; }
step "one thread"; go one 1
for i in 1 2 3 4; do
  step "eight threads, run $i"
  rm -f two/lib.so; head -c 6000000 /dev/zero | tr '\0' x > two/lib.so; chmod +x two/lib.so
  go two 8; cmp one/lib.so two/lib.so || fail "bytes differ"
done
step "the build id covers device code"
blob fat DEVICECODEdevice; grow fat.o 3000000; mv fat.o two; go two 8
id() { llvm-readelf -n "$1" | grep 'Build ID'; }
has 'Build ID' "$(id one/lib.so)"; [ "$(id one/lib.so)" != "$(id two/lib.so)" ] || fail "unchanged"
HELD="identical bytes over five links at 1 and 8 threads; the build id follows device code"
