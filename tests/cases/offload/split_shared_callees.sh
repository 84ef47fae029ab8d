#!/usr/bin/env bash
# Kernels that share their callees are split by function where that costs no registers, and no callee is compiled twice.
. "$(dirname "$0")/../parts/prelude.sh"
use split
cat > shared.h <<'E'
__shared__ volatile int board[32];
template <int N> static __device__ __attribute__((noinline)) int heavy(int v) {
  volatile int frame[8 * N];
  frame[v & 7] = v;
  board[TID] = v;
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 100; i++) sum += board[TID] * (N + i) + frame[v & 7];
  USE(v70);
  asm volatile("s_mov_b32 s80, 0" ::: "s80", "vcc");
  return sum;
}
#define ALL(v) (heavy<1>(v) + heavy<2>(v) + heavy<3>(v) + heavy<4>(v))
E
cat > direct.hip <<'E'
#include "shared.h"
KERNEL BOUNDS(64) first(int *p) { p[TID] = ALL(p[TID]); }
KERNEL BOUNDS(64) second(int *p) { p[TID] = ALL(p[TID] + 1); EXTRA; }
E
cat > table.hip <<'E'
#include "shared.h"
__device__ int (*table[])(int) = {heavy<1>, heavy<2>, heavy<3>, heavy<4>};
KERNEL BOUNDS(64) first(int *p) { p[TID] = table[p[3]](p[TID]); }
KERNEL BOUNDS(64) second(int *p) { p[TID] = table[p[1]](p[TID] + 1); }
E
is_by_function() {
  lacks 'keeping each kernel' "$(cat split.co.log)"
  within "$(parts_of split.co)" 6 7; within "$(code_size split.co)" 0 $(($(code_size full.co) * 11 / 10))
}
for ARCH in gfx90a gfx1100; do
  step "direct calls on $ARCH"
  device bitcode direct -DEXTRA=; like_full direct.bc; is_by_function
done
runs split.co second '21200 * (i + 1)'
step "the same with LLVM 23, which has no plugin"
like_full direct.bc --llvm-dir="${CLANG23%/bin/*}"; is_by_function; runs split.co first '21200 * i'
step "calls through a table"
device bitcode table; like_full table.bc; is_by_function; runs split.co first '5450 * i'
step "a kernel that has more registers than its callees stays with them"
device bitcode direct '-DEXTRA=USE(v240)'; like_full direct.bc
has 'keeping each kernel for gfx1100 with all that it may call: kernel second' "$(cat split.co.log)"
runs split.co second '21200 * (i + 1)'
HELD="shared callees were compiled once, and each kernel had the figures of full LTO"
