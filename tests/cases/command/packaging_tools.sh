#!/usr/bin/env bash
# A library's kernels still load after the tools that packagers run on it.
# PADDING adds that many bytes to the fat binary: 2200000000 tries one of over 2 GiB.
. "$(dirname "$0")/../parts/prelude.sh"
use sim sparse
cat > lib.hip <<'H'
__device__ int bias = 100;
extern "C" __global__ void fill(int *p) { p[TID] = 3 * TID + bias; }
extern "C" int total() { try { throw SUM(fill); } catch (int sum) { return sum; } }
H
echo 'int printf(const char *, ...), total(void); int main(void) { printf("%d\n", total()); }' > main.c
gpuxx -gdwarf-4 lib.hip
blob padding HEADHEADTAILTAIL; grow padding.o "${PADDING:-8192}"
linkxx -shared padding.o lib.o "${HIP_RT[@]}" -Wl,--build-id,-soname,libk.so -o whole.so
link main.c whole.so -Wl,--allow-shlib-undefined,-rpath,"$T" -o app

split_debug() {
  objcopy --only-keep-debug "$1" debug; objcopy --strip-debug --add-gnu-debuglink=debug "$1"
  has 'lib\.hip' "$(llvm-dwarfdump debug)"; [ "$(stat -c %s debug)" -lt 200000 ] || fail "the debug file holds the payload"
}
long_rpath() { patchelf --set-rpath "$(printf '/some/long/folder%d:' {1..300})" "$1"; }
as_debian_and_nix() { dwz "$1"; strip --strip-unneeded -R .comment "$1"; long_rpath "$1"; patchelf --shrink-rpath "$1"; }
rpath_then_strip() { long_rpath "$1"; strip "$1"; }
for tool in strip llvm-strip 'eu-strip -f debug' split_debug dwz long_rpath as_debian_and_nix rpath_then_strip; do
  step "$tool"
  cp whole.so libk.so; $tool libk.so 2> complaints; prints "" cat complaints
  prints 4688 on_gpu gfx1100 ./app
done
HELD="the kernel runs after strip, llvm-strip, eu-strip, objcopy, dwz and patchelf"
