#!/usr/bin/env bash
# Objects built without -fgpu-rdc hold finished bundles. A link can still compress them and drop targets.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
three_units; gpuxx u1.hip u2.hip u3.hip main.hip
step "a plain link keeps every bundle as it is"
linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" -o plain; fatbin plain plain.fat; fatbin u1.o u1.fat
cmp -n "$(stat -c %s u1.fat)" plain.fat u1.fat || fail "the first bundle changed"
step "compressing and dropping targets, by OFFLD_FLAGS alone"
OFFLD_FLAGS="--offload-compress --offload-arch=gfx1100" linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" -o small
fatbin small small.fat; fatbin_is_last small
[ $((4 * $(stat -c %s small.fat))) -lt "$(stat -c %s plain.fat)" ] || fail "not even 4 times smaller"
prints "gfx1100 gfx1100 gfx1100" each targets small
step "LLVM's tools read the result"
head -c "$(od -An -tu4 -j8 -N4 small.fat | tr -d ' ')" small.fat > first.ccob
has gfx1100 "$(clang-offload-bundler -type=o -list -input=first.ccob)"
same "$(llvm-objdump --offloading small | grep -c 'gfx1100$')" 3
step "running all three kernels"; prints "496 992 1488" on_gpu gfx1100 ./small
step "the same in a program at a fixed address"
linkxx -no-pie main.o u1.o u2.o u3.o "${HIP_RT[@]}" -Wl,--offload-compress,--gc-sections -o fixed
prints "496 992 1488" on_gpu gfx1100 ./fixed
HELD="three finished bundles were compressed and cut to one target; their kernels run"
