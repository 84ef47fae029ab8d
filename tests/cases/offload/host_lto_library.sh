#!/usr/bin/env bash
# Device functions come from a static library whose members were compiled with -fgpu-rdc and host LTO.
. "$(dirname "$0")/../parts/prelude.sh"
use sim flows; one_gpu
echo '__device__ int twice(int v) { return 2 * v; }' > one.hip
printf '__device__ int base = 5;\n__device__ int shift(int v) { return v + base; }\n' > two.hip
cat > main.hip <<'H'
__device__ int twice(int), shift(int);
__global__ void fill(int *p) { p[TID] = shift(twice(TID)); }
int main() { printf("%d\n", SUM(fill)); }
H
for driver in --no-offload-new-driver --offload-new-driver; do
  gpuxx -fgpu-rdc $driver -flto=thin one.hip two.hip main.hip; rm -f libdev.a; llvm-ar rc libdev.a one.o two.o
  for flow in alone $driver; do
    step "$driver, $flow: -l before the object"
    link_by "$flow" -flto=thin -L. -ldev main.o -o app; prints 1152 on_gpu gfx1100 ./app
  done
  step "$driver: the whole archive"
  link_by $driver -flto=thin -Wl,--whole-archive libdev.a -Wl,--no-whole-archive main.o -o app
  prints 1152 on_gpu gfx1100 ./app
done
HELD="the kernel gives the right sum from -l and from a whole archive"
