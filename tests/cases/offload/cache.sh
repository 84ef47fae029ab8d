#!/usr/bin/env bash
# --offload-cache-dir reuses generated code by content, and a link from the cache has the bytes of a cold one.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload
hipc "${OLD[@]}" dev.hip main.hip
# generators ARGUMENT...: links lib.so, and prints how many generators ran.
generators() {
  "$LD" -shared main.o dev.o --offload-cache-dir=cache --verbose "$@" -o lib.so 2> log || fail "$(cat log)"
  grep -c 'generating code' log || true
}
for mode in full unit; do
  step "$mode: cold, then warm"
  "$LD" -shared main.o dev.o --offload-lto=$mode -o $mode.so; generators --offload-lto=$mode > /dev/null; cmp $mode.so lib.so
  prints 0 generators --offload-lto=$mode; cmp $mode.so lib.so
done
step "another option or another LLVM is a miss"
prints 2 generators --lto-O1; prints 2 generators --offload-export='*scale*'
shell_compiler llvm <<<:; prints 2 generators --llvm-dir=llvm; prints 0 generators --llvm-dir=llvm
shell_compiler llvm <<<': rebuilt'; prints 2 generators --llvm-dir=llvm
step "a damaged entry is a miss"
for entry in cache/*/*; do printf x | dd of="$entry" bs=1 seek=200 conv=notrunc status=none; done
prints 2 generators; cmp full.so lib.so; prints 0 generators
step "links at once"
rm -r cache; links=()
for n in 1 2 3; do "$LD" -shared main.o dev.o --offload-cache-dir=cache -o $n.so & links+=($!); done
for n in 1 2 3; do wait "${links[n - 1]}"; cmp full.so $n.so; done
step "an edit recompiles its own file only"
prints 4 generators --offload-lto=unit; sed -i 's/v \* 3/v * 4/' dev.hip; hipc "${OLD[@]}" dev.hip
prints 2 generators --offload-lto=unit
step "the size is bounded"
generators --offload-cache-size=10K > /dev/null; [ "$(cat cache/*/* | wc -c)" -le 10240 ] || fail "too large"
step "a cache that cannot be written"
rm -r cache; touch cache; prints 2 generators; has 'warning: cannot write to the cache' "$(cat log)"
HELD="hits gave the same bytes; options, LLVM builds, edits and damage gave misses"
