#!/usr/bin/env bash
# The notes of all objects become one. It names the merged target, and lists a template kernel from two files once.
. "$(dirname "$0")/../parts/prelude.sh"
use device
for n in a b; do
  echo "template <int N> __global__ void both(int *p) { p[TID] *= N; } template __global__ void both<3>(int *);
        KERNEL only_$n(int *p) { p[TID] += '$n'; }" > $n.hip
  device native $n
done
for flag in --no-gc-sections --gc-sections; do
  step "$flag"; silent "$LD" -shared $flag a.o b.o -o out.co
  same "$(llvm-readelf --notes out.co | grep -c NT_AMDGPU_METADATA)" 1
  same "$(kernels out.co)" "_Z4bothILi3EEvPi only_a only_b"
  has '\.rodata +000000c0 ' "$(llvm-objdump -h out.co)"
done
step "running"; runs out.co _Z4bothILi3EEvPi '3 * i'; runs out.co only_b 'i + 98'
step "merged modes"
ARCH=gfx90a device native a; ARCH=gfx90a:xnack+ device native b
silent "$LD" -shared a.o b.o -o out.co; has 'amdhsa.target:.*--gfx90a:xnack\+' "$(llvm-readelf --notes out.co)"
step "printf formats, which the runtime reads from one note only"
for n in a b; do
  echo "kernel void $n(int v) { printf(\"$n %d\", v); }" > $n.cl
  clang --target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx90a -cl-std=CL1.2 -O2 -c $n.cl
done
refuses "$LD" -shared a.o b.o -o out.co; has 'a.o and b.o give the same number to different printf formats' "$ERR"
HELD="one note, one entry and one descriptor for each kernel, the merged target; clashing formats are refused"
