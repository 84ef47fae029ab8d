#!/usr/bin/env bash
# GCC's OpenMP offloading: its plugin builds the device image, which registers the target regions of all files.
. "$(dirname "$0")/../parts/prelude.sh"
# As ld, since the table of GCC 12 needs text relocations in a PIE.
use gnu
region() { printf 'int %s(void) { int x = 0;\n#pragma omp target map(x)\nx = %d; return x; }\n' "$@"; }
OPENMP=(-O1 -fopenmp -foffload=amdgcn-amdhsa -foffload-options=-march=gfx906)
c spy -fPIC <<<'void GOMP_offload_unregister_ver(void) {}
void GOMP_offload_register_ver(unsigned version, void ***table) { printf("%d regions\n", (int)(table[1] - table[0])); }'
library spy spy.o
c main <<<'int first(void), second(void); int main(void) { printf("%d\n", first() + second()); }'
region first 40 | c first "${OPENMP[@]}"; ar rc libfirst.a first.o
for lto in -fno-lto -flto; do
  step "one file with $lto"; region second 2 | c second "${OPENMP[@]}" $lto
  glink "${OPENMP[@]}" main.o second.o -lfirst -o app
  prints $'2 regions\n42' env OMP_TARGET_OFFLOAD=disabled LD_PRELOAD=./libspy.so ./app
done
HELD="the image is built, and its table has both regions"
