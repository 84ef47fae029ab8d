#!/usr/bin/env bash
# Recursion and alloca keep the stack dynamic. A frame or a callee that is unknown gets a safe bound and a warning.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat > caller.hip <<'H'
FUNCTION int triangle(int), grows(int), deep(int);
KERNEL recursive(int *p) { p[TID] = triangle(p[TID] & 3); }
KERNEL allocates(int *p) { p[TID] = grows(p[TID]); }
H
cat > callee.hip <<'H'
FUNCTION int triangle(int n) { volatile int b[SIZE]; b[n] = n; USE(v60); return n ? triangle(n - 1) + b[n] : 0; }
FUNCTION int grows(int n) { volatile int *b = (int *)__builtin_alloca(4 * n + 4); b[n] = n; return b[n] + 1; }
H
for form in native info; do
  device $form caller; device $form callee -DSIZE=8
  step "$form objects"; silent "$LD" -shared caller.o callee.o -o out.co
  same "$(directive out.co recursive uses_dynamic_stack) $(directive out.co allocates uses_dynamic_stack)" "1 1"
  same "$(figure out.co recursive vgpr_count)" 61; within "$(figure out.co recursive private_segment_fixed_size)" 32 128
  runs out.co recursive '(i & 3) * ((i & 3) + 1) // 2'
  device $form callee -DSIZE=400
  warns 'has no bound' "$LD" -shared caller.o callee.o -o out.co; has 'calls triangle in callee.o, which may be recursive' "$ERR"
done
step "more than the runtime gives a dynamic stack"
device info callee -DSIZE=5000; warns 'has no bound' "$LD" -shared caller.o callee.o -o out.co
has 'too large to be dynamic' "$ERR"
runs out.co recursive '(i & 3) * ((i & 3) + 1) // 2'
step "code object version 4, whose runtime adds nothing"
device native caller -mcode-object-version=4; device native callee -DSIZE=8 -mcode-object-version=4
silent "$LD" -shared caller.o callee.o -o out.co; within "$(figure out.co recursive private_segment_fixed_size)" 16384 17000

step "a leaf with an array, and no .stack_sizes"
echo 'FUNCTION int leaf(int); KERNEL unknown(int *p) { p[TID] = leaf(p[TID]); }' > kernel.hip
echo 'FUNCTION int leaf(int x) { volatile int b[9000]; b[8999 - x] = x; return b[8999 - x] + 1; }' > leaf.hip
device native kernel; device native leaf
warns 'leaf in leaf.o has a stack frame of unknown size' "$LD" -shared kernel.o leaf.o -o out.co
same "$(figure out.co unknown private_segment_fixed_size)" 131056; runs out.co unknown 'i + 1'
refuses "$LD" -shared --fatal-warnings kernel.o leaf.o -o out.co
silent "$LD" -shared -z stack-size=40000 kernel.o leaf.o -o out.co
same "$(figure out.co unknown private_segment_fixed_size)" 40000
step "instructions that the decoder does not know"
ARCH=gfx1250; device sized kernel -mcode-object-version=6; device sized leaf -mcode-object-version=6
warns 'cannot decode' "$LD" -shared kernel.o leaf.o -o out.co; same "$(figure out.co unknown vgpr_count)" 128
HELD="recursion and alloca are dynamic; unknown frames and instructions get the largest bound and a warning"
