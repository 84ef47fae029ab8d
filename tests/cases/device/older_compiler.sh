#!/usr/bin/env bash
# Clang 15 guesses 16 KiB of stack for a call into another file, and at -O0 every function has a frame.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'FUNCTION int outer(int); KERNEL k(int *p) { p[TID] = outer(p[TID]); }' > caller.hip
echo 'FUNCTION int inner(int x) { volatile int b[100]; b[x] = x; USE(v50); return b[x]; }
      FUNCTION int outer(int x) { return inner(x) + 1; }' > callee.hip
ARCH=gfx900
for name in caller callee; do
  clang-15 -x hip -nogpuinc -nogpulib -include gpu.h --offload-arch=$ARCH -O2 -fgpu-rdc --cuda-device-only \
    --no-gpu-bundle-output -Xclang -emit-obj -fstack-size-section -c $name.hip -o $name.o
done
step "clang 15"; silent "$LD" -shared caller.o callee.o -o out.co
same "$(figure out.co k vgpr_count)" 51; within "$(figure out.co k private_segment_fixed_size)" 400 480
on_old_gpu $ARCH python3 "$SIM/hip_load.py" out.co k >/dev/null || fail "does not load"
step "-O0"
device sized caller -O0; device sized callee -O0; device bitcode caller -O0; device bitcode callee -O0
silent "$LD" -shared caller.o callee.o -o out.co; ld.lld -shared --lto-O0 -plugin-opt=mcpu=$ARCH caller.bc callee.bc -o lto.co
for key in private_segment_fixed_size vgpr_count; do same "$(figure out.co k $key)" "$(figure lto.co k $key)"; done
HELD="the guess of clang 15 is replaced, and unoptimized code gets LTO's figures"
