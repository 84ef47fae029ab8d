#!/usr/bin/env bash
# The simulator's other machines: HIP 7.2, a bus without atomics, and a GPU too large for some scratch sizes.
. "$(dirname "$0")/../parts/prelude.sh"
use sim
TARGETS=(-nogpulib --offload-arch=gfx90a,gfx1100)
cat > main.hip <<'H'
__global__ void kernel(int *p) { volatile int local[WORDS]; local[TID] = TID; p[TID] = local[TID]; }
int main(int argc, char **) {
  if (argc == 1) return printf("%d\n", SUM(kernel)) < 0;
  int *device, word;
  CHECKED(hipMalloc(&device, 4096));
  kernel<<<1024, 1024>>>(device);
  CHECKED(hipMemcpy(&word, device, 4, 2));
}
H
gpuxx -DWORDS=32 main.hip -o small.o
gpuxx -DWORDS=32000 main.hip -o large.o
linkxx small.o "${NEW_HIP_RT[@]}" -o new
linkxx small.o "${HIP_RT[@]}" -o small
linkxx large.o "${HIP_RT[@]}" -o large

step "HIP 7.2"
has libamdhip64.so.7 "$(llvm-readelf -d new)"
prints 496 on_new_gpu gfx1100 ./new

step "without atomics, a kernel that asks for a hostcall buffer does not start"
gpuxx -DWORDS=32 -O0 main.hip -o hostcall.o
linkxx hostcall.o "${HIP_RT[@]}" -o hostcall
prints 496 on_gpu --no-atomics gfx1100 ./small
has "HIP status 401" "$(on_gpu --no-atomics gfx1100 ./hostcall)"

step "scratch for one workgroup on every compute unit must fit in the runtime's pool"
has "allotted 1[0-9][0-9] bytes" "$(on_gpu --large --allot-scratch gfx90a ./small wide 2>&1)"
has OUT_OF_RESOURCES "$(on_gpu --large --allot-scratch gfx90a ./large wide 2>&1)"
HELD="each machine runs or refuses what a real one would"
