#!/usr/bin/env bash
# Device code that clang's old driver overlooks joins its device links, so a program has one copy of each variable.
. "$(dirname "$0")/../parts/prelude.sh"
use sim flows offload; one_gpu
cat > lib.hip <<'H'
__device__ int counter;
__global__ void set(int *p) { counter = 3; p[TID] = 0; }
int prepare() { return SUM(set); }
H
cat > main.hip <<'H'
extern __device__ int counter;
__global__ void get(int *p) { p[TID] = counter; }
int prepare();
int main() { prepare(); printf("%d\n", SUM(get)); }
H
while read -r HIPCXX library; do
  step "$HIPCXX, with the library as $library"
  gpuxx "${OLD[@]}" lib.hip main.hip; rm -f libset.a; llvm-ar rc libset.a lib.o
  link_by --no-offload-new-driver main.o -L. "$library" -o app
  prints 96 on_gpu gfx1100 ./app
done <<'L'
clang-19 -lset
clang-22 -Wl,libset.a
L
HIPCXX=clang++
echo 'int main(void) { return 0; }' | clang -xc -fPIC -c - -o plain.o

step "a library that lacks one target of the link"
warns 'lack the target gfx900' hip_link --no-offload-new-driver --offload-arch=gfx900 -shared \
  plain.o -Wl,-u,_Z7preparev libset.a -o part.so
same "$(device_exports part.so gfx1100)" "_Z3setPi counter"
step "objects of the new driver, and a link line that names none of their targets"
gpuxx "${NEW[@]}" lib.hip main.hip; TARGETS=(-nogpulib --offload-arch=gfx900)
warns 'lack the target gfx900' link_by --no-offload-new-driver main.o lib.o -o app
prints 96 on_gpu gfx1100 ./app
step "no device code at all"
silent link_by --no-offload-new-driver plain.o -o app; lacks 'hip_fatbin|offld' "$(llvm-readelf -SW app)"
HELD="kernels from -l, -Wl and the other driver share the link's variables"
