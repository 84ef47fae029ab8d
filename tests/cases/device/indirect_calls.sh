#!/usr/bin/env bash
# A call through a pointer needs what any function whose address is taken needs, in data or in code. It may also lead
# into another code object, so the stack stays dynamic and the compiler's registers stay.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'struct Shape { __device__ virtual int area(int); };' >> gpu.h
cat > caller.hip <<'H'
extern __device__ int (*table[2])(int);
extern __device__ Shape *shape;
FUNCTION int callback(int), never_taken(int), apply(int (*)(int), int);
KERNEL by_table(int *p) { p[TID] = table[TID & 1](p[TID]); }
KERNEL by_vtable(int *p) { p[TID] = shape->area(p[TID]); }
KERNEL by_argument(int *p) { p[TID] = apply(callback, p[TID]); }
KERNEL direct(int *p) { for (int i = 0; i < p[0] + 2; i++) p[TID + 32 * p[0]] = never_taken(p[TID]); }
H
cat > callee.hip <<'H'
static __device__ int twice(int x) { volatile int b[500]; b[x] = x; return b[x] * 2; }
static __device__ int same(int x) { return x; }
__device__ int (*table[2])(int) = {twice, same};
__device__ int Shape::area(int x) { USE(v70); return x * x; }
__device__ Shape square, *shape = &square;
FUNCTION int callback(int x) { USE(v90); return x + 5; }
FUNCTION int never_taken(int x) { USE(v120); return x; }
FUNCTION int apply(int (*f)(int), int x) { return f(x) + 1; }
H
for form in sized info; do
  device $form caller; device $form callee
  step "$form objects"; silent "$LD" -shared caller.o callee.o -o out.co
  for kernel in by_table by_argument; do
    same "$(figure out.co $kernel vgpr_count) $(figure out.co $kernel uses_dynamic_stack)" "91 true"
    within "$(directive out.co $kernel private_segment_fixed_size)" 2000 2100
  done
  same "$(figure out.co direct vgpr_count)" 121; within "$(figure out.co direct private_segment_fixed_size)" 0 16
  # Only LLVM 23 records the signatures that tell a virtual function from the others.
  same "$(figure out.co by_vtable vgpr_count)" "$([ $form = info ] && echo 71 || echo 91)"
  runs out.co by_table 'i if i & 1 else 2 * i'; runs out.co by_vtable 'i * i'; runs out.co by_argument 'i + 6'
done
step "one compilation, in which the compiler counts no stack for such calls"
cat caller.hip callee.hip > whole.hip; device sized whole
silent "$LD" -shared whole.o -o out.co; runs out.co by_table 'i if i & 1 else 2 * i'
within "$(figure out.co by_table private_segment_fixed_size)" 2000 2100
step "a call that --defsym leads back into its own object"
echo 'FUNCTION int alias(int); KERNEL k(int *p) { p[TID] = alias(p[TID]); }
      FUNCTION int real(int x) { volatile int b[500]; b[x] = x; return b[x]; }' > alias.hip
device sized alias; silent "$LD" -shared --defsym=alias=real alias.o -o out.co
within "$(figure out.co k private_segment_fixed_size)" 2000 2100; same "$(figure out.co k uses_dynamic_stack)" false
step "full LTO, which is asked for the frames of leaves"
device bitcode caller; device bitcode callee; silent "$LD" -shared caller.bc callee.bc -o out.co
within "$(figure out.co by_table private_segment_fixed_size)" 2000 2100; runs out.co by_table 'i if i & 1 else 2 * i'
step "one compilation that does not state the frames of leaves"
device native whole; warns 'twice.* has a stack frame of unknown size, so kernel by_table' "$LD" -shared whole.o -o out.co
runs out.co by_table 'i if i & 1 else 2 * i'; within "$(figure out.co direct private_segment_fixed_size)" 0 16

step "a pointer that leads to no function of the link"
echo 'FUNCTION int triple(int); KERNEL k(int *p, int (*f)(int)) { p[TID] = f(triple(p[TID])); }
      FUNCTION int beside(int x) { USE(v60); return x; } KERNEL other(int *p) { *p = beside(*p); }' > open.hip
echo 'FUNCTION int triple(int x) { return 3 * x; } FUNCTION int far(int x) { USE(v80); return x; }
      KERNEL another(int *p) { *p = far(*p); }' > triple.hip
for form in sized info; do
  device $form open; device $form triple; silent "$LD" -shared open.o triple.o -o out.co
  same "$(figure out.co k vgpr_count) $(figure out.co k uses_dynamic_stack) $(directive out.co k uses_dynamic_stack)" "61 true 1"
done
device bitcode open; device bitcode triple; ld.lld -shared -plugin-opt=mcpu="$ARCH" open.bc triple.bc -o lto.co
silent "$LD" -shared --offload-lto=unit open.bc triple.bc -o out.co
same "$(figure out.co k vgpr_count) $(figure out.co k uses_dynamic_stack)" "$(figure lto.co k vgpr_count) true"
step "a function that is too large, and to which no pointer need lead"
echo 'FUNCTION int triple(int x) { return 3 * x; } FUNCTION int huge(int x) { USE(v200); return x; }
      __device__ int (*pointer)(int) = huge;' > triple.hip
device sized open; device sized triple; warns 'kernel k in open.o needs 201' "$LD" -shared open.o triple.o -o out.co
same "$(figure out.co k vgpr_count) $(figure out.co k max_flat_workgroup_size)" "201 896"
HELD="tables, virtual calls and callbacks get the needs of the functions that they can reach, and run"
