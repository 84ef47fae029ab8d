#!/usr/bin/env bash
# A hand-written kernel need not follow the calling convention, and keeps its descriptor whatever is linked with it.
. "$(dirname "$0")/../parts/prelude.sh"
use device
ARCH=gfx942
# assemble INSTRUCTIONS [DIRECTIVE]
assemble() {
  clang --target=amdgcn-amd-amdhsa -mcpu=$ARCH -mcode-object-version=5 -x assembler -c - -o kernel.o <<S
.text
.globl run
.p2align 8
.type run,@function
run:
${1//;/$'\n'}
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel run
  .amdhsa_next_free_vgpr 128
  .amdhsa_next_free_sgpr 40
  .amdhsa_accum_offset 64
  ${2:-}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: run, .symbol: run.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 40, .vgpr_count: 128, .max_flat_workgroup_size: 256 }
.end_amdgpu_metadata
S
}
stated() { llvm-objdump -D --disassemble-symbols=run.kd "$1" | grep '\.amdhsa_'; llvm-readelf --notes "$1" | grep -E '_count|_size'; }
is_kept() {
  ld.lld -shared "$@" -o theirs.co; silent "$LD" -shared "$@" -o out.co; same "$(stated out.co)" "$(stated theirs.co)"
}
echo 'FUNCTION int light(int v) { return v; }
      FUNCTION int heavy(int v) { volatile int b[99]; b[v] = 1; USE(v99); return b[0]; }
      __device__ int (*pointer)(int) = heavy;' > other.hip
device sized other
call() { echo "s_getpc_b64 s[6:7]; s_add_u32 s6, s6, $1@rel32@lo+4; s_addc_u32 s7, s7, $1@rel32@hi+12; s_swappc_b64 s[30:31], s[6:7]"; }

step "a computed branch, and s32 as an ordinary register"
assemble 's_mul_i32 s4, s32, s5; s_getpc_b64 s[6:7]; s_add_u32 s6, s6, s8; s_setpc_b64 s[6:7]'; is_kept kernel.o other.o
step "a computed call, in a kernel that asks for a dynamic stack"
assemble 's_mov_b32 s32, 4096; s_swappc_b64 s[30:31], s[6:7]' '.amdhsa_uses_dynamic_stack 1'; is_kept kernel.o other.o
step "the same, joined with compiled code by another linker"
ld.lld -r kernel.o other.o -o joined.o; is_kept joined.o
step "a call to a function that needs less"
assemble ".hidden light; s_mov_b32 s32, 0; $(call light)"; is_kept kernel.o other.o
step "a call to a function that needs more"
assemble ".hidden heavy; s_mov_b32 s32, 16; $(call heavy)"; silent "$LD" -shared kernel.o other.o -o out.co
same "$(directive out.co run accum_offset) $(figure out.co run vgpr_count)" "100 164"
within "$(directive out.co run private_segment_fixed_size)" 412 440
HELD="nothing is lowered, and only a call through a relocation raises anything"
