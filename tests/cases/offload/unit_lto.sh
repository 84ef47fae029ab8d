#!/usr/bin/env bash
# --offload-lto=unit compiles each file by itself, and falls back to full LTO where this LLVM would get LDS wrong.
. "$(dirname "$0")/../parts/prelude.sh"
use sim offload
TARGETS=(-nogpulib --offload-arch=gfx1100)
echo 'template <int N> __device__ __attribute__((noinline)) int times(int v) { static int calls; return N * v + (calls = 0); }' > times.h
cat > callee.hip <<'E'
#include "times.h"
__device__ int bias = 2;
__device__ int spill(int v) { volatile int frame[40]; frame[v] = times<3>(v); return frame[v] + bias; }
E
cat > main.hip <<'E'
#include "times.h"
__device__ int spill(int);
extern "C" __global__ void fill(int *p) { p[TID] = spill(TID) + times<3>(1); }
int main() { printf("%d\n", SUM(fill)); }
E
cat > lds.hip <<'E'
__device__ int spill(int v) { __attribute__((shared)) volatile int seen[32]; seen[v] = 3 * v; return seen[v] + 2; }
E
gpuxx "${OLD[@]}" main.hip callee.hip lds.hip; compiler_only amd clang
unit() { clang++ --ld-path="$LD" "$@" "${HIP_RT[@]}" -Wl,--offload-lto=unit,--verbose -o app 2> log || fail "$(grep error log)"; }
for llvm in "${LLVM_BIN%/*}" amd "${CLANG23%/bin/*}"; do
  step "one generator for each file, with $llvm"
  unit main.o callee.o -Wl,--llvm-dir="$llvm"
  same "$(grep -c 'generating code for gfx1100 (' log)" 2; lacks warning "$(cat log)"
  prints 1648 on_gpu gfx1100 ./app; same "$(device_exports app gfx1100 | tr ' ' '\n' | grep -v ^_ZZ | xargs)" "bias fill"
done
step "LDS in a function, before LLVM 23"
unit main.o lds.o; has 'warning: .*falling back to full LTO.*lds\.o.*LLVM 23' "$(cat log)"; prints 1648 on_gpu gfx1100 ./app
step "LDS in a function, with LLVM 23"
unit main.o lds.o -Wl,--llvm-dir="${CLANG23%/bin/*}"; lacks warning "$(cat log)"; prints 1648 on_gpu gfx1100 ./app
step "bitcode for ThinLTO is compiled as a whole"
gpuxx "${OLD[@]}" -foffload-lto=thin main.hip lds.hip
linkxx main.o lds.o "${HIP_RT[@]}" -Wl,--fatal-warnings -o app; prints 1648 on_gpu gfx1100 ./app
HELD="the kernel gave the right sum by every route"
