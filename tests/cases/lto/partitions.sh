#!/usr/bin/env bash
# A device link takes --lto-partitions as a hint, and copies no callee. A COMDAT group that LTO has made local is kept.
. "$(dirname "$0")/../parts/prelude.sh"
use sim offload
TARGETS=(-nogpulib --offload-arch=gfx1100); "$LD" shims shims > /dev/null
cat > k.hip <<'X'
template <int N> __device__ __attribute__((noinline)) void store(int *p, int v) { p[TID] = N * v; }
extern "C" __global__ void k1(int *p) { store<3>(p, TID); }
extern "C" __global__ void k2(int *p) { store<3>(p, TID + 1); }
extern "C" __global__ void k3(int *p) { store<3>(p, TID + 2); }
int main() { printf("%d %d %d\n", SUM(k1), SUM(k2), SUM(k3)); }
X
for driver in --no-offload-new-driver --offload-new-driver; do
  step "clang 22 asks for 8 partitions, with $driver"
  gpuxx -fgpu-rdc $driver k.hip
  clang++ -B shims --hip-link -fgpu-rdc $driver -no-hip-rt "${TARGETS[@]}" -O2 k.o "${HIP_RT[@]}" -o app || fail "link failed"
  code_object app gfx1100; same "$(llvm-nm app.co | grep -c 'store[^.]*$')" 1
done
prints "1488 1584 1680" on_gpu gfx1100 ./app
step "each spelling gives the bytes of a link without it"
"$LD" -shared k.o -o plain.so
for option in --lto-partitions=8 -plugin-opt=lto-partitions=3; do
  "$LD" -shared k.o --offload-linker-arg=$option -o parts.so; cmp plain.so parts.so
done

step "host LTO: a local function's group has the signature of a group in machine code"
cat > local.ll <<'X'
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"
$twin = comdat any
define internal i32 @twin() noinline optnone comdat { ret i32 VALUE }
define i32 @NAME() { %value = call i32 @twin() ret i32 %value }
X
sed 's/VALUE/4/; s/NAME/four/' local.ll > four.ll; sed 's/VALUE/5/; s/NAME/five/' local.ll > five.ll
sed 's/VALUE/6/; s/NAME/six/' local.ll > six.ll
echo 'int four(), five(), six(); int main() { return four() + 10 * five() + 20 * six(); }' > sum.c
clang -O1 -fPIC -c six.ll sum.c; clang -O1 -fPIC -flto=thin -c four.ll five.ll
link sum.o six.o four.o five.o -o sum; status=0; ./sum || status=$?; same $status 174
HELD="one copy of the callee in a device link, and every local group in a host link"
