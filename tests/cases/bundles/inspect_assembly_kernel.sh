#!/usr/bin/env bash
# `inspect` sizes kernels that have no .size, as those of Tensile have none.
. "$(dirname "$0")/../parts/prelude.sh"
entry() {
  echo " - {.name: $1, .symbol: $1.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 4, .group_segment_fixed_size: 0,
    .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 1, .vgpr_count: 1, .max_flat_workgroup_size: 256}"
}
cat > k.s <<S
.macro kernel name, nops
.text
.globl \name
.p2align 8
.type \name,@function
\name: s_nop 0
label_in_\name: .fill \nops, 4, 0xbf800000
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel \name
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
.endm
kernel first, 126
kernel last, 1
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
$(entry first)
$(entry last)
...
.end_amdgpu_metadata
S
clang --target=amdgcn-amd-amdhsa -mcpu=gfx900 -c k.s
"$LD" -shared k.o -o k.co
for file in k.o k.co; do
  step "$file"
  prints $'first 512\nlast 12' jq -r '.kernels[] | "\(.name) \(.code_size)"' <("$LD" inspect --json $file)
done
HELD="a kernel reaches to the next function, or to the end of its section"
