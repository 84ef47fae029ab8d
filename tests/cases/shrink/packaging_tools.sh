#!/usr/bin/env bash
# A shrunk library or program still works after the tools that packagers run, and its debug file still matches.
. "$(dirname "$0")/../parts/prelude.sh"
use hip bundles shrink sim
three_objects

long_rpath() { "$1" --set-rpath "$(printf '/some/long/folder%d:' {1..300})$T" "$2"; }
old_patchelf() { long_rpath patchelf "$1"; }
new_patchelf() { long_rpath "$NEWEST/usr/bin/patchelf" "$1"; }
as_debian_and_nix() { dwz "$1"; strip --strip-unneeded -R .comment "$1"; new_patchelf "$1"; }
# survives SHRUNK NAME COMMAND...: the command works when NAME is SHRUNK after each tool.
survives() {
  local tool
  for tool in strip llvm-strip 'eu-strip -f debug' dwz old_patchelf new_patchelf as_debian_and_nix; do
    step "$1, then $tool"
    cp "$1" "$2"; $tool "$2" 2> complaints; prints "" cat complaints
    prints $'k1\nk2\nk3' "${@:3}"
    same "$(cat k?.bundle | cksum)" "$expected"
  done
}

for linker in bfd lld offld; do
  flag=-fuse-ld=$linker; [ $linker != offld ] || flag=--ld-path=$LD
  clang++ -shared u?.o "${RT[@]}" "$flag" -o libk.so
  clang main.o -L. -lk -Wl,-rpath,"$T" -o app
  shrink libk.so -o $linker.so
  cp $linker.so libk.so; launches v2 gfx1100,gfx90a ./app; expected=$(cat k?.bundle | cksum)
  survives $linker.so libk.so ./app
  clang++ main.o u?.o "${RT[@]}" "$flag" -no-pie -o program
  shrink program -o $linker-program
  survives $linker-program program ./program
done

for tool in old_patchelf new_patchelf; do
  step "$tool first, as in a wheel"
  clang++ -shared u?.o "${RT[@]}" -fuse-ld=bfd -o libk.so
  $tool libk.so; shrink --in-place libk.so
  launches v2 gfx1100,gfx90a ./app
done

step "the separate debug file"
clang++ -shared u?.o "${RT[@]}" -fuse-ld=bfd -Wl,--build-id=0xabcdef01 -o libk.so
mkdir -p debug-root/.build-id/ab
objcopy --only-keep-debug libk.so debug-root/.build-id/ab/cdef01.debug; strip libk.so
shrink --in-place libk.so
has 'Line 2 of "u2.hip"' "$(gdb -batch -iex "set debug-file-directory $T/debug-root" -ex 'info line launch2' libk.so 2>&1)"

step "AMD's runtime"
three_units; gpuxx -g u1.hip u2.hip u3.hip main.hip
clang++ -shared u?.o "${HIP_RT[@]}" -fuse-ld=bfd -o libk.so
clang++ main.o -L. -lk -Wl,--allow-shlib-undefined,-rpath,"$T" -o app
shrink --in-place libk.so --offload-strip-debug --offload-arch=gfx1100; strip libk.so
prints "496 992 1488" on_gpu gfx1100 ./app
HELD="the kernels are found after strip, llvm-strip, eu-strip, dwz and two versions of patchelf, and run on HIP"
