#!/usr/bin/env bash
# A stack without a bound is the known bytes and dynamic. Where HIP 6.3 would cut that too short, it is a fixed one that
# the runtime can allot on the largest GPU, with a warning.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat > caller.hip <<'H'
FUNCTION int triangle(int), grows(int), deep(int);
KERNEL recursive(int *p) { p[TID] = triangle(p[TID] & 1); }
KERNEL BOUNDS(64) narrow(int *p) { p[TID] = triangle(p[TID] & 3); }
KERNEL allocates(int *p) { p[TID] = grows(p[TID]); }
H
cat > callee.hip <<'H'
FUNCTION int triangle(int n) { volatile int b[SIZE]; b[n] = n; USE(v60); return n ? triangle(n - 1) + b[n] : 0; }
FUNCTION int grows(int n) { volatile int *b = (int *)__builtin_alloca(4 * n + 4); b[n] = n; return b[n] + 1; }
H
stack() { echo "$(figure out.co "$1" private_segment_fixed_size) $(directive out.co "$1" uses_dynamic_stack)"; }
for form in native info; do
  device $form caller; device $form callee -DSIZE=8
  step "$form objects"; silent "$LD" -shared caller.o callee.o -o out.co
  same "$(directive out.co recursive uses_dynamic_stack) $(directive out.co allocates uses_dynamic_stack)" "1 1"
  same "$(figure out.co recursive vgpr_count)" 61; within "$(figure out.co recursive private_segment_fixed_size)" 32 128
  runs out.co narrow '(i & 3) * ((i & 3) + 1) // 2'
  device $form callee -DSIZE=400
  warns 'has no bound' "$LD" -shared caller.o callee.o -o out.co; has 'calls triangle in callee.o, which may be recursive' "$ERR"
done
step "more than the runtime gives a dynamic stack"
device info callee -DSIZE=5000; warns 'kernel recursive in caller.o has no bound' "$LD" -shared caller.o callee.o -o out.co
has 'too large to be dynamic' "$ERR"; same "$(stack recursive), $(stack narrow)" "40960 0, 131056 0"
runs out.co recursive 'i & 1'; runs out.co narrow '(i & 3) * ((i & 3) + 1) // 2'
silent "$LD" -shared -z stack-size=60000 caller.o callee.o -o out.co
within "$(figure out.co recursive private_segment_fixed_size)" 80000 80100
step "the same from full LTO, whose own figure would be cut"
device bitcode caller; device bitcode callee -DSIZE=5000
warns 'has no bound' "$LD" -shared caller.bc callee.bc -o out.co; runs out.co recursive 'i & 1'
step "a bounded stack that LLVM makes dynamic at -O0"
echo 'FUNCTION int big(int x) { volatile int b[5000]; b[4999] = x; return b[4999]; } KERNEL k(int *p) { p[TID] = big(p[TID]); }' > flat.hip
device native flat -O0; silent "$LD" -shared flat.o -o out.co; has '^20... 0$' "$(stack k)"; runs out.co k i
step "code object version 4, whose older runtimes add nothing"
device native caller -mcode-object-version=4; device native callee -DSIZE=8 -mcode-object-version=4
silent "$LD" -shared caller.o callee.o -o out.co; within "$(figure out.co recursive private_segment_fixed_size)" 16384 17000
device native callee -DSIZE=5000 -mcode-object-version=4
warns 'has no bound' "$LD" -shared caller.o callee.o -o out.co; runs out.co recursive 'i & 1'

step "a leaf with an array, and no .stack_sizes"
echo 'FUNCTION int leaf(int); KERNEL unknown(int *p) { p[TID] = leaf(p[TID]); }' > kernel.hip
echo 'FUNCTION int leaf(int x) { volatile int b[9000]; b[8999 - x] = x; return b[8999 - x] + 1; }' > leaf.hip
device native kernel; device native leaf
warns 'leaf in leaf.o has a stack frame of unknown size, so kernel unknown' "$LD" -shared kernel.o leaf.o -o out.co
same "$(stack unknown)" "40960 0"; runs out.co unknown 'i + 1'
refuses "$LD" -shared --fatal-warnings kernel.o leaf.o -o out.co
silent "$LD" -shared -z stack-size=40000 kernel.o leaf.o -o out.co; same "$(stack unknown)" "40000 0"
step "instructions that the decoder does not know"
ARCH=gfx1250; device sized kernel -mcode-object-version=6; device sized leaf -mcode-object-version=6
warns 'cannot decode, so .* kernel unknown' "$LD" -shared kernel.o leaf.o -o out.co; same "$(figure out.co unknown vgpr_count)" 128
within "$(figure out.co unknown private_segment_fixed_size)" 36000 37000
step "the same as bitcode"
device bitcode kernel -mcode-object-version=6; device bitcode leaf -mcode-object-version=6
warns 'falling back to full LTO for gfx1250: .*cannot decode' "$LD" -shared --offload-lto=unit kernel.bc leaf.bc -o out.co
silent "$LD" -shared kernel.bc leaf.bc -o full.co; cmp out.co full.co || fail "not the code of full LTO"
HELD="recursion and alloca are dynamic; large and unknown stacks are fixed, with a warning"
