#!/usr/bin/env bash
# A bad command line gets the first line of lld's own message.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
count=0
while read -ra words; do
  step "${words[*]}"; count=$((count + 1))
  theirs=0 ours=0
  ld.lld start.o answer.o "${words[@]}" 2> theirs || theirs=$?
  "$LD" start.o answer.o "${words[@]}" 2> ours || ours=$?
  [ -s theirs ] || fail "lld has no objection"
  same "$ours$(sed -n '1s/^[^:]*//p' ours)" "$theirs$(sed -n '1s/^[^:]*//p' theirs)"
done < <(tr ';' '\n' <<'L'
-shared -pie;-r -shared;-r -pie;-r --gdb-index;-r --icf=all;-r -E;-r -z nosectionheader;-s --emit-relocs;-F x;-f x
--pop-state;--end-group;--end-lib;-( -(;--start-lib --start-lib;--start-group --start-lib;--start-lib --start-group
--hash-style=x;--build-id=x;--threads=0;--threads;-O;--lto-O7;--lto-CGO7;-m foo;--oformat=x;--sort-section=x
--section-start=x;--section-start=.a=zz;-Ttext=zz;--image-base=0x1001;--orphan-handling=x;--unresolved-symbols=x
--compress-debug-sections=x;--compress-sections=x;--compress-sections=a=x;--compress-sections=a=zlib:x
--pack-dyn-relocs=x;--remap-inputs=a;--package-metadata=%zz;--whole-archiv;--zzzzzzzzz;--o;@nope;-lnope;nope.o
--version-script=nope;--dynamic-list=nope;--symbol-ordering-file=nope;--retain-symbols-file=nope
-Map=nope/x;-Map=.;--why-extract=nope/x;-o nope/x;-o .;-z nope;-z nope --fatal-warnings;-n -z max-page-size=8192
-z max-page-size=3;-z max-page-size=x;-z stack-size=1k;-z cet-report=x;-z start-stop-visibility=x
-z dead-reloc-in-nonalloc=x
L
)
step "no inputs"; refuses "$LD"; same "$ERR" "offld: error: no input files"
HELD="$count bad command lines get lld's words and status"
