#!/usr/bin/env bash
# The options treat the bundle of a device link like the finished ones beside it, and work with -r and on archives.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
three_units; gpuxx -g -fgpu-rdc u1.hip; gpuxx -g u2.hip u3.hip main.hip; ar rc finished.a u3.o
flags="--offload-compress --offload-arch=gfx1100 --offload-debug-dir=debug"
step "one link"; OFFLD_FLAGS=$flags linkxx main.o u1.o u2.o finished.a "${HIP_RT[@]}" -o program
prints "v2 v2 v2" each form program; prints "gfx1100 gfx1100 gfx1100" each targets program
py "assert not any(b'.debug_' in code for b in registered('program') for code in entries(b).values())"
same "$(grep -l .debug_info debug/*.co | wc -l) $(grep -c sha256 debug/index.json)" "3 3"
prints "496 992 1488" on_gpu gfx1100 ./program
step "a partial link, then a plain one by lld"
OFFLD_FLAGS=$flags "$LD" -r u2.o u3.o -o both.o; gpuxx u1.hip
clang++ -fuse-ld=lld main.o u1.o both.o "${HIP_RT[@]}" -o program
prints "plain v2 v2" each form program; prints "496 992 1488" on_gpu gfx1100 ./program
step "the result of a partial link is repacked again"
linkxx main.o u1.o both.o "${HIP_RT[@]}" -Wl,--no-offload-compress -o program
prints "plain plain plain" each form program; prints "496 992 1488" on_gpu gfx1100 ./program
HELD="new and finished bundles were shrunk alike, also through -r"
