#!/usr/bin/env bash
# The kernel that runs device constructors has the wave size of the code that it calls, though no link option says it.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload
compiler_only amd clang; GPU=(-nogpulib --offload-arch=gfx1100)
made() { echo "__device__ volatile int seed_$1; struct $1 { int v; __device__ $1() : v(seed_$1) {} }; __device__ $1 the_$1;"; }
made first > first.hip; made second > second.hip; echo 'extern "C" __global__ void k(int *p) { *p = 1; }' > k.hip
compile() { hipc "${OLD[@]}" -fgpu-allow-device-init "$@"; }
# wave_size OPTION...: links, and gives that of the constructors' kernel.
wave_size() {
  "$LD" -shared "$@" -o lib.so || fail "link failed"; code_object lib.so gfx1100
  llvm-readelf -n lib.so.co | sed -n '/\.name: *amdgcn.device.init/,/wavefront_size/s/.*wavefront_size: *//p'
}
compile -mwavefrontsize64 first.hip k.hip; compile second.hip
for route in --no-fork --llvm-dir=amd; do
  step "$route: all code has waves of 64"; same "$(wave_size "$route" first.o k.o)" 64
  step "$route: the file with constructors decides"; same "$(wave_size "$route" k.o second.o)" 32
done
compile k.hip; same "$(wave_size k.o first.o)" 64
step "constructors of both sizes"
wave_size first.o second.o k.o > /dev/null 2> log; has 'second\.o .* 32 and first\.o .* 64' "$(cat log)"
HELD="the constructors' kernel followed its callees"
