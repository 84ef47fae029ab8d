#!/usr/bin/env bash
# -r finishes the device link. Its results link with any linker, side by side, and next to raw objects.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload; one_target
for n in a b c; do
  echo "__device__ int helper_$n(); extern \"C\" __global__ void k$n(int *p) { *p = helper_$n(); } void run_$n() { k$n<<<1, 1>>>(0); }" > $n.hip
  echo "__device__ int helper_$n() { return 1; }" > helper_$n.hip
done
echo 'void run_a(), run_b(), run_c(); int main() { run_a(); run_b(); run_c(); }' | clang++ -x c++ -c - -o main.o
for compile in "clang-15" "clang-22 --no-offload-new-driver" "clang-22 --offload-new-driver"; do
  step "$compile"
  $compile -x hip -nogpuinc -include hip.h "${GPU[@]}" -O1 -fPIC -fgpu-rdc -c ./*.hip
  for n in a b c; do "$LD" -r $n.o helper_$n.o -o done_$n.o || fail "link failed"; done
  lacks 'OFFLOAD_BUNDLE|llvm\.offloading' "$(llvm-readelf -SW done_a.o)"
  for linker in bfd lld; do
    clang++ -fuse-ld=$linker main.o done_{a,b,c}.o "${RT[@]}" -Wl,--gc-sections -o app; prints $'ka\nkb\nkc' ./app
  done
  linkxx main.o done_a.o b.o helper_b.o done_c.o "${RT[@]}" -Wl,--gc-sections -o app; prints $'ka\nkb\nkc' ./app
  bundled ka; bundled kb; bundled kc; lacks kb "$(llvm-nm ka.gfx90a.co)"

  step "$compile: objects that GNU ld -r has merged"
  ld.bfd -r a.o helper_a.o b.o helper_b.o -o merged.o
  linkxx main.o merged.o done_c.o "${RT[@]}" -o app; prints $'ka\nkb\nkc' ./app; bundled ka; bundled kb
done
step "device code that is not complete"
refuses "$LD" -r a.o -o part.o; has 'undefined .*helper_a' "$ERR"; has '-r finishes the device link' "$ERR"
HELD="sealed objects of three kinds work under GNU ld, lld and offld"
