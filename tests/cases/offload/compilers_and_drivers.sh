#!/usr/bin/env bash
# Raw -fgpu-rdc objects of clang 15, 19, 22 and 23, from both drivers, link with no GPU flags. A kernel calls into an
# archive member that the host has no use for.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload; one_target
echo '__device__ int offset(int v) { return v + 5; }' > only_device.hip
echo '__device__ int offset(int v) { return v; } __device__ int never_needed() { return 1; }' > unused.hip
cat > main.hip <<'E'
__device__ int offset(int);
extern "C" __global__ void kmain(int *p) { *p = offset(*p); }
int main() { kmain<<<1, 1>>>(0); }
E
for compiler in clang-15 clang-19 clang-22 clang23; do
  for driver in --no-offload-new-driver --offload-new-driver; do
    step "$compiler $driver"
    HIPCXX=$compiler hipc -fgpu-rdc "$driver" main.hip only_device.hip unused.hip
    rm -f libdev.a; llvm-ar rc libdev.a only_device.o unused.o
    PATH=$PATH:${CLANG23%/*} linkxx main.o -L. -ldev "${RT[@]}" -Wl,--gc-sections,--fatal-warnings -o app
    prints kmain ./app; bundled kmain
    lacks 'OFFLOAD_BUNDLE|llvm\.offloading' "$(llvm-readelf -SW app)"
    same "$(device_exports app gfx90a)" kmain
  done
done
for version in 4 5; do
  HIPCXX=clang-15 hipc -O0 -fgpu-rdc -mcode-object-version=$version main.hip only_device.hip
  for llvm in 15 22; do
    step "clang 15's bitcode for code object version $version, compiled by LLVM $llvm"
    "$LD" -shared main.o only_device.o --llvm-dir=/usr/lib/llvm-$llvm -o lib.so
    code_object lib.so gfx90a; has "ABI Version: +$((version - 2))" "$(llvm-readelf -h lib.so.co)"
  done
done
HELD="four compilers and two drivers; the device-only member was found and its unused rival was not loaded"
