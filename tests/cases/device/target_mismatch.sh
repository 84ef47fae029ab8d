#!/usr/bin/env bash
# Device objects for different processors or opposite xnack modes are refused; "any" joins either mode.
. "$(dirname "$0")/../parts/prelude.sh"
use amdgpu refuses
for n in a b; do echo "__attribute__((amdgpu_kernel, visibility(\"protected\"))) void k$n(int *p) { *p = 1; }" > $n.c; done
gpucc -mcpu=gfx90a a.c -o any.o; gpucc -mcpu=gfx90a:xnack- a.c -o off.o
gpucc -mcpu=gfx90a:xnack+ b.c -o on.o; gpucc -mcpu=gfx1100 b.c -o other.o
echo 'int host;' | clang -c -x c - -o host.o
for order in "any.o on.o" "on.o any.o"; do
  step "linking $order"
  "$LD" -shared "${order% *}" "${order#* }" -o ok.co || fail "link failed"
  has 'Flags:.*gfx90a.*xnack\+' "$(llvm-readelf -h ok.co)"
done
for pair in "any.o other.o" "off.o on.o" "any.o host.o"; do
  step "refusing $pair"
  refuses "$LD" -shared "${pair% *}" "${pair#* }" -o bad.co
  has "${pair#* }" "$ERR"; [ ! -e bad.co ] || fail "left an output"
done
HELD="xnack any plus on gives on; mixed processors, modes and machines are refused by file name"
