#!/usr/bin/env bash
# --offload-lto=split gives OpenMP's kernels the figures of full LTO, and the program the same result.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp split
make_program "${ON_GPU[@]}"
for mode in full split; do
  step "$mode"
  link_alone "${PROGRAM[@]}" -Wl,--offload-lto=$mode,--verbose,--fatal-warnings -o $mode 2> $mode.log
  image $mode gfx1100
done
within "$(parts_of split)" 2 16; has vgpr_count "$(entries full.co)"
same "$(entries split.co)" "$(entries full.co)"; same "$(exports_of split.co)" "$(exports_of full.co)"
prints "$RIGHT_ON_GPU" on_gfx1100 ./split
HELD="the program ran from parts, with the kernels of full LTO"
