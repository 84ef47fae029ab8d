#!/usr/bin/env bash
# A C program of several files and a static library gives the right numbers, and its images are like LLVM's.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp
step "gfx1100, as the wrapper"
make_program -fopenmp --offload-arch=gfx1100,gfx90a
starts_no_linker clang -O2 "${ON_GPU[@]}" "${RUNTIME[@]}" "${PROGRAM[@]}" -o app
prints "$RIGHT_ON_GPU" on_gfx1100 ./app
same "$(image_targets app)" "gfx90a gfx1100"
step "an archive member that nothing needs stays out"
ours=$(image_exports app gfx1100); has total "$ours"; lacks never_called "$ours"
step "LLVM's wrapper exports the same names from the same objects"
clang -O2 "${ON_GPU[@]}" main.o scale.o used.o offset.o -Xoffload-linker -L"$OPENMP/22/lib/amdgcn-amd-amdhsa" \
  --rocm-path="$ROCM7" -o theirs
same "$(image_targets theirs)" "$(image_targets app)"
same "$ours" "$(image_exports theirs gfx1100)"
step "gfx1100, alone"
link_alone "${PROGRAM[@]}" -Wl,--gc-sections,--offload-arch=gfx1100 -o alone
prints "$RIGHT_ON_GPU" on_gfx1100 ./alone; same "$(image_targets alone)" gfx1100
step "the images are at the tail"
has '^ *[0-9]+ +\.llvm\.offloading *$' "$(llvm-readelf -lW alone)"
same "$(llvm-nm -n alone | tail -1 | cut -d' ' -f3)" __offld_image_0_end

step "the host as a device, as the wrapper"
make_program "${ON_CPU[@]}"
starts_no_linker clang -O2 "${ON_CPU[@]}" "${PROGRAM[@]}" -o app
prints "$RIGHT_ON_CPU" on_cpu ./app
step "alone"
link_alone "${PROGRAM[@]}" -no-pie -o alone; prints "$RIGHT_ON_CPU" on_cpu ./alone
step "as the host linker of LLVM's wrapper, which has linked the device code already"
link "${ON_CPU[@]}" "${PROGRAM[@]}" -o once; prints "$RIGHT_ON_CPU" on_cpu ./once; same "$(image_targets once)" host
step "with LTO on both sides"
make_program "${ON_CPU[@]}" -flto -foffload-lto
omp_link "${ON_CPU[@]}" -flto -foffload-lto "${PROGRAM[@]}" -o app; prints "$RIGHT_ON_CPU" on_cpu ./app

step "both kinds of device in one link"
BOTH=(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu,amdgcn-amd-amdhsa -Xopenmp-target=amdgcn-amd-amdhsa -march=gfx1100)
make_program "${BOTH[@]}"; omp_link "${BOTH[@]}" "${PROGRAM[@]}" -o app
same "$(image_targets app)" "host gfx1100"
prints "$RIGHT_ON_CPU" on_cpu ./app
prints "$RIGHT_ON_GPU" on_gfx1100 env OMP_DEFAULT_DEVICE=4 ./app
HELD="right on both devices, in both ways, with no other linker"
