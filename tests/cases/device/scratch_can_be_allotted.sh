#!/usr/bin/env bash
# A fixed stack in place of a dynamic one must fit in the runtime's pool on the largest GPU, or the process aborts.
. "$(dirname "$0")/../parts/prelude.sh"
use sim refuses
TARGETS=(-nogpulib --offload-arch=gfx90a)
cat > main.hip <<'H'
__device__ int callee(int);
__global__ void kernel(int *p) { p[TID] = callee(p[TID]); }
int main() {
  int *device, word;
  CHECKED(hipMalloc(&device, 4096));
  kernel<<<1024, 1024>>>(device);
  CHECKED(hipMemcpy(&word, device, 4, 2));
}
H
echo '__device__ int callee(int v) { volatile int b[4200]; b[v] = v; return v > 100 ? callee(v - 1) + b[1] : b[v]; }' > deep.hip
echo '__device__ int callee(int v) { volatile int b[40]; b[v] = v; return b[1]; }' > leaf.hip
gpuxx -fgpu-rdc --no-offload-new-driver main.hip deep.hip
gpuxx -fgpu-rdc --no-offload-new-driver -Xclang -emit-obj leaf.hip
allots() { has "allotted $1 bytes" "$(on_gpu --large --allot-scratch gfx90a ./app 2>&1)"; }

step "recursion with a frame over 16 KiB"
warns 'has no bound' clang++ --ld-path="$LD" main.o deep.o "${HIP_RT[@]}" -Wl,--offload-lto=unit -o app; allots 35104
step "a frame of unknown size, where the runtime may not run fewer waves"
warns 'unknown size' clang++ --ld-path="$LD" main.o leaf.o "${HIP_RT[@]}" -o app; HSA_NO_SCRATCH_RECLAIM=1 allots 17536
HELD="the runtime allots both stacks for workgroups of 1024 on 104 compute units"
