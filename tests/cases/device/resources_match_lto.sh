#!/usr/bin/env bash
# A kernel calls a heavy function in another object. On each family its descriptor and note get what whole-program
# LTO gives the same source, and a light kernel beside it stays light.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat > caller.hip <<'H'
FUNCTION int heavy(int), light(int);
KERNEL BOUNDS(256) calls_heavy(int *p) { p[TID] = heavy(p[TID]); }
KERNEL calls_light(int *p) { p[TID] = light(p[TID]); }
H
cat > callee.hip <<'H'
static __device__ __attribute__((noinline)) int deep(int x) {
  volatile int buffer[5000]; buffer[x] = x; USE(v100); asm volatile("s_mov_b32 s80, 0" ::: "s80");
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__) || defined(__gfx950__)
  asm volatile("v_accvgpr_write_b32 a20, 0" ::: "a20");
#endif
  return buffer[x];
}
FUNCTION int heavy(int x) { alignas(256) volatile int b[16]; b[x & 15] = x; return deep(x) + b[x & 15]; }
FUNCTION int light(int x) { return x * 3; }
H
descriptor() { llvm-objdump -D --disassemble-symbols=calls_heavy.kd "$1" | grep -E 'vgpr |sgpr |accum|private_segment|dynamic'; }
for target in gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1030 "gfx1030 -mwavefrontsize64" gfx1201 gfx1100; do
  step "$target"; read -r ARCH mode <<<"$target"
  for name in caller callee; do device bitcode $name ${mode:+"$mode"} & device sized $name ${mode:+"$mode"}; wait $!; done
  ld.lld -shared -plugin-opt=mcpu="$ARCH" caller.bc callee.bc -o lto.co
  silent "$LD" -shared caller.o callee.o -o out.co
  same "$(descriptor out.co)" "$(descriptor lto.co)"
  for key in vgpr_count agpr_count private_segment_fixed_size uses_dynamic_stack; do
    same "$(figure out.co calls_heavy $key)" "$(figure lto.co calls_heavy $key)"
  done
  within "$(figure out.co calls_heavy sgpr_count)" "$(figure lto.co calls_heavy sgpr_count)" 87
  within "$(figure out.co calls_light vgpr_count)" 1 44; same "$(figure out.co calls_light private_segment_fixed_size)" 0
done
step "running"; runs out.co calls_heavy '2 * i'; runs out.co calls_light '3 * i'
HELD="registers and stack equal LTO's from gfx803 to gfx1201, and the kernels run"
