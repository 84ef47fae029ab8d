#!/usr/bin/env bash
# CUDA's fat binaries go to the tail, as HIP's does, so their size cannot cause an overflow.
# Needs about 2.1 GiB of free disk.
# Differs from lld: it needs a script.
. "$(dirname "$0")/../parts/prelude.sh"
use host sparse
last_loaded() { sections "$1" | awk '$7 ~ /A/ { print $1 }' | tail -n "$2" | sort | xargs; }

step "nvcc's objects, with and without -rdc"
cat > whole.cu <<'X'
__global__ void whole(int *p) { *p = 1; }
X
cat > main.cu <<'X'
#include <cstdio>
__global__ void separate(int *p) { *p = 2; }
int main() { puts("registered"); }
X
NVCC=("$CUDA_PREFIX/bin/nvcc" -arch=sm_90 -L"$CUDA_PREFIX/lib")
"${NVCC[@]}" -c whole.cu
"${NVCC[@]}" -rdc=true -c main.cu
XDG_CACHE_HOME=$T/cache "$LD" run --strict -- "${NVCC[@]}" whole.o main.o -o app
has 'Linker: offld' "$(readelf -p .comment app)"
prints registered ./app
same "$(last_loaded app 2)" ".nv_fatbin __nv_relfatbin"
cmp <(bytes app __nv_relfatbin) <(bytes main.o __nv_relfatbin)

step "over 2 GiB, beside HIP's"
SIZE=$((2048 * 1024 * 1024 + 65536))
blob hip HIP.............
blob cuda CUDA............ .nv_fatbin
blob big HEADHEADTAILTAIL __nv_relfatbin; grow big.o $SIZE __nv_relfatbin
c main -O1 <<X
extern const char *hip[], *cuda[], *big[];
static volatile int data = 42, zero;
int main(void) { printf("%.3s %.4s %.8s %.8s %d\n", hip[1], cuda[1], big[1], big[1] + ${SIZE}L - 8, data + zero); }
X
runs 'HIP CUDA HEADHEAD TAILTAIL 42' main.o hip.o big.o cuda.o -Wl,--build-id=none
same "$(last_loaded app 1)" .hip_fatbin
HELD="nvcc's program starts with its fat binaries last, and 2 GiB of them link with no script"
