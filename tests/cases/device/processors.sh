#!/usr/bin/env bash
# Every processor that LLVM knows keeps its flags in the header, and code object versions 3 to 6 keep their headers.
. "$(dirname "$0")/../parts/prelude.sh"
use amdgpu refuses
echo 's_endpgm' > end.s
processors=$(llc -mtriple=amdgcn -mcpu=help 2>&1 | awk '$1 ~ /^gfx/ && / processor/ { print $1 }'); has '^gfx90a$' "$processors"
for cpu in $processors; do
  step "$cpu"
  llvm-mc -triple=amdgcn-amd-amdhsa -mcpu="$cpu" -filetype=obj end.s -o end.o
  "$LD" -shared end.o end.o -o end.co || fail "link failed"
  cmp -s <(od -j48 -N4 end.o) <(od -j48 -N4 end.co) || fail "other flags"
done
step "version 3, which only clang 15 writes"
for n in a b; do
  echo "__attribute__((amdgpu_kernel, visibility(\"protected\"))) void k$n(int *p) { *p = 1; }" > $n.c
  clang-15 --target=amdgcn-amd-amdhsa -nogpulib -mcpu=gfx803 -mcode-object-version=3 -c $n.c
done
"$LD" -shared a.o b.o -o three.co || fail "link failed"
same "$(ident three.co)" "$(ident a.o)"
has_kernels three.co ka kb
step "two versions"
gpucc -mcpu=gfx803 -mcode-object-version=5 b.c
refuses "$LD" -shared a.o b.o -o bad.co; has 'b.o is for gfx803, code object version 5' "$ERR"
step "an empty file, as the bundler leaves for a target that an object lacks"
: > empty.o; "$LD" -m elf64_amdgpu -shared empty.o b.o -o b.co || fail "link failed"
same "$(ident b.co)" "$(ident b.o)"
HELD="all processors and versions keep their headers; mixed versions are refused; empty files are accepted"
