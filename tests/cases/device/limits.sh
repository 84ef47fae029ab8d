#!/usr/bin/env bash
# A kernel that cannot have what its callees need is an error that shows the call chain.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'FUNCTION int middle(int); KERNEL BOUNDS(SIZE) top(int *p) { p[TID] = middle(p[TID]); }' > top.hip
echo 'FUNCTION int bottom(int); FUNCTION int middle(int x) { volatile int b[FRAME]; b[x] = 1; return bottom(x) + b[0]; }' > middle.hip
chain() { has 'top in top.o.>>> calls middle in middle.o.*>>> calls bottom in bottom.o' "${ERR//$'\n'/ }"; }
refused() { refuses "$LD" -shared top.o middle.o bottom.o -o bad.co; has "$1" "$ERR"; [ ! -e bad.co ] || fail "left an output"; }
for form in sized info; do
  step "registers, $form objects"
  echo 'FUNCTION int bottom(int x) { USE(v200); return x; }' > bottom.hip
  device $form top -DSIZE=1024; device $form middle -DFRAME=1; device $form bottom
  refused 'needs 201 vector registers, over the limit of 192'; chain; has '__launch_bounds__\(896\)' "$ERR"
  device $form top -DSIZE=896; silent "$LD" -shared top.o middle.o bottom.o -o out.co
  step "scratch, $form objects"
  echo 'FUNCTION int bottom(int x) { volatile int b[40000]; b[x] = 1; return b[0]; }' > bottom.hip
  device $form middle -DFRAME=40000; device $form bottom
  refused 'bytes of scratch .* over the limit of 262136'; has 'bottom.o \(a frame of 160' "$ERR"
  step "wave sizes, $form objects"
  echo 'FUNCTION int bottom(int x) { if (x) *(volatile int *)64 = x; return x; }' > bottom.hip
  device $form middle -DFRAME=1; device $form bottom -mwavefrontsize64
  refused 'wave32 kernel top in top.o calls wave64 code'; chain
done
step "kernels of both sizes that do not call each other"
echo 'KERNEL wide(int *p) { *p = 1; }' > wide.hip; device info wide -mwavefrontsize64; device info bottom
silent "$LD" -shared top.o middle.o bottom.o wide.o -o out.co
step "gfx906, where LTO too lets a kernel without launch bounds have more"
echo 'FUNCTION int bottom(int x) { USE(v100); return x; }' > bottom.hip
ARCH=gfx906; device sized top -DSIZE=1024; device sized middle -DFRAME=1; device sized bottom
warns top "$LD" -shared top.o middle.o bottom.o -o out.co; chain
same "$(figure out.co top vgpr_count) $(figure out.co top max_flat_workgroup_size)" "101 512"
device sized top -DSIZE=768; refused 'over the limit of 84'
HELD="too many registers, too much scratch and mixed wave sizes are errors with their call chains"
