#!/usr/bin/env bash
# Two device images each carry an instrumentation helper with external linkage and the same name.
# Linked from bitcode with the flags clang passes, neither may export it, or the two would collide.
. "$(dirname "$0")/../parts/prelude.sh"
use amdgpu refuses
for n in a b; do
  cat > $n.c <<E
__attribute__((noinline, visibility("default"))) void trace_hook(volatile int *p) { *p = '$n'; }
__attribute__((amdgpu_kernel, visibility("protected"))) void kern_$n(int *p) { trace_hook(p); }
E
  gpucc -mcpu=gfx90a -flto $n.c -o $n.bc
done
FLAGS=(-m elf64_amdgpu --no-undefined -shared -plugin-opt=-amdgpu-internalize-symbols -plugin-opt=mcpu=gfx90a)
for n in a b; do
  step "device link of image $n from bitcode"
  "$LD" "${FLAGS[@]}" --whole-archive $n.bc --no-whole-archive -o $n.co || fail "link failed"
  has_kernels $n.co kern_$n
  lacks trace_hook "$(llvm-nm -D $n.co)"
done
step "two different strong definitions in one image are still an error"
refuses "$LD" "${FLAGS[@]}" a.bc b.bc -o both.co; has trace_hook "$ERR"
HELD="each image exports its kernel and hides the helper; a true duplicate is named"
