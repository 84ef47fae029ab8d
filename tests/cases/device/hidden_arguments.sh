#!/usr/bin/env bash
# The runtime fills only the hidden arguments that the note lists. They follow the call graph: the printf buffer is added
# where a callee reads it, and the hostcall buffer, which needs PCIe atomics, goes where nothing can.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat >> gpu.h <<'H'
#define HIDDEN(TYPE, OFFSET) (*(TYPE *)((char *)__builtin_amdgcn_implicitarg_ptr() + (OFFSET)))
FUNCTION int triple(int), size(int), host(int), relay(int), anywhere(int), print(int);
H
cat > caller.hip <<'H'
KERNEL plain(int *p) { p[TID] = triple(p[TID]); }
KERNEL block_size(int *p) { p[TID] = size(p[TID]) + HIDDEN(unsigned short, 12); }
KERNEL in_callee(int *p) { p[TID] = relay(p[TID]); }
KERNEL in_kernel(int *p) { p[TID] = triple(p[TID]) + (HIDDEN(long, HOSTCALL) != 0); }
KERNEL indexed(int *p) { p[TID] = anywhere(p[TID]); }
KERNEL through_pointer(int *p, int (*f)(int)) { p[TID] = f(p[TID]); }
H
cat > callee.hip <<'H'
FUNCTION int triple(int v) { return 3 * v; }
FUNCTION int size(int) { return HIDDEN(unsigned short, __builtin_amdgcn_workgroup_id_x() < HIDDEN(unsigned, 0) ? 12 : 18); }
FUNCTION int host(int v) { return triple(v) + (HIDDEN(long, HOSTCALL) != 0); }
FUNCTION int relay(int v) { return size(v) + host(v); }
FUNCTION int anywhere(int v) { return HIDDEN(long, 8 * v) != 0; }
H
# listing FILE KIND: the kernels that list a hidden argument.
listing() {
  llvm-readelf --notes "$1" | awk -v kind="hidden_$2" '$NF == kind { found = 1 } /^    \.name:/ && found { print $2; found = 0 }' | sort | xargs
}
NEEDY="in_callee in_kernel indexed through_pointer"
for ARCH in gfx900 gfx942 gfx1030 gfx1201 gfx1100; do
  step "$ARCH"; device sized caller -DHOSTCALL=80; device sized callee -DHOSTCALL=80
  silent "$LD" -shared caller.o callee.o -o out.co; same "$(listing out.co hostcall_buffer)" "$NEEDY"
done
step "running"; runs out.co in_callee '3 * i + 33'; runs out.co in_kernel '3 * i + 1'
on_gpu --no-atomics gfx1100 python3 "$PARTS/launch.py" out.co block_size 64 || fail "does not run without atomics"
step "LLVM 23"; device info caller -DHOSTCALL=80; device info callee -DHOSTCALL=80
silent "$LD" -shared caller.o callee.o -o out.co; same "$(listing out.co hostcall_buffer)" "$NEEDY"
step "code object version 4"
for name in caller callee; do device sized $name -DHOSTCALL=24 -mcode-object-version=4; done
silent "$LD" -shared caller.o callee.o -o out.co; same "$(listing out.co hostcall_buffer)" "$NEEDY"
on_gpu --no-atomics gfx1100 python3 "$PARTS/launch.py" out.co plain '3 * i' || fail "does not run without atomics"
step "a weak callee, which a later link may replace"
echo 'FUNCTION __attribute__((weak)) int triple(int v) { return v; }' > weak.hip
echo 'KERNEL plain(int *p) { p[TID] = triple(p[TID]); }' > plain.hip; device sized plain; device sized weak
silent "$LD" -r plain.o weak.o -o joined.o; same "$(listing joined.o hostcall_buffer)" plain
step "bitcode, where the pointer escapes and full LTO may know better"
device bitcode caller -DHOSTCALL=80; device bitcode callee -DHOSTCALL=80
warns 'falling back to full LTO .*anywhere .* may read the hostcall buffer' "$LD" -shared --offload-lto=unit caller.bc callee.bc -o out.co

echo 'KERNEL prints(int *p) { p[TID] = print(p[TID]); } KERNEL plain(int *p) { p[TID] = triple(p[TID]); }' > caller.hip
cat > callee.hip <<'H'
FUNCTION int triple(int v) { return 3 * v; }
extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ __attribute__((address_space(1))) char *__printf_alloc(unsigned) {
  return HIDDEN(__attribute__((address_space(1))) char *, PRINTF) + 8;
}
FUNCTION int print(int v) { if (v > 99) printf("%d", v); return __printf_alloc(0) != (__attribute__((address_space(1))) char *)8; }
H
for version in 5:72 4:24; do
  step "buffered printf in a callee, code object version ${version%:*}"
  for name in caller callee; do
    device sized $name -mprintf-kind=buffered -mcode-object-version="${version%:*}" -DPRINTF="${version#*:}"
  done
  silent "$LD" -shared caller.o callee.o -o out.co
  same "$(listing out.co printf_buffer), $(listing out.co hostcall_buffer)" "prints, "; runs out.co prints 1
done
HELD="each kernel lists the buffers that it can reach, and runs"
