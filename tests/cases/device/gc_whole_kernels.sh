#!/usr/bin/env bash
# A kernel that is not exported goes as a whole: code, descriptor, note entry and what only it calls, with or without
# -ffunction-sections. What is left must run.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat > k.hip <<'H'
FUNCTION int only_for_dead(int v) { return v * 5; }
KERNEL dead(int *p) { p[TID] = only_for_dead(p[TID]); }
static __device__ __attribute__((noinline)) int helper(int v) { return v + 7; }
__device__ int (*pointer)(int) = helper;
KERNEL wanted(int *p) { p[TID] = helper(pointer(p[TID])); }
KERNEL dead_too(int *p) { *p = 0; }
H
echo '{ global: wanted; wanted.kd; local: *; };' > keep.map
for compile in "native -ffunction-sections -fdata-sections" native info "native -g -ffunction-sections"; do
  step "$compile"; read -ra words <<<"$compile"; device "${words[0]}" k "${words[@]:1}"
  succeeds "$LD" -shared --gc-sections --print-gc-sections --version-script=keep.map k.o -o k.co
  has 'removing unused kernel dead_too' "$ERR"
  lacks dead "$(llvm-nm k.co)"; same "$(kernels k.co)" wanted; has '\.rodata +00000040 ' "$(llvm-objdump -h k.co)"
  runs k.co wanted 'i + 14'
done
step "without --gc-sections the note still lists only what the runtime can find"
silent "$LD" -shared --version-script=keep.map k.o -o k.co; same "$(kernels k.co)" wanted; runs k.co wanted 'i + 14'
step "a kernel's name exports its descriptor, and the runtime's own kernels stay"
echo '__attribute__((constructor)) void start(void) { *(volatile int *)64 = 1; }' > start.c
clang --target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx1100 -mcode-object-version=5 -O1 -c start.c
echo '{ global: wanted; local: *; };' > keep.map
silent "$LD" -shared --no-undefined --gc-sections --version-script=keep.map k.o start.o -o k.co
same "$(kernels k.co)" "amdgcn.device.init wanted"; has ' t start' "$(llvm-nm k.co)"
same "$(llvm-nm -Dj k.co | xargs)" "amdgcn.device.init amdgcn.device.init.kd wanted wanted.kd"
HELD="dead kernels leave no code, descriptor or note entry; the live one runs; init kernels stay"
