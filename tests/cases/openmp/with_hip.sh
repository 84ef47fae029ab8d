#!/usr/bin/env bash
# HIP and OpenMP in one link: each runtime gets its targets, and each may call the other's device functions.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp
cat > kernel.hip <<'C'
extern "C" __device__ int offset() { return 1000; }
__global__ void fill(int *out) { out[TID] = 2; }
extern "C" int hip_sum() { return SUM(fill); }
C
cat > both.c <<'C'
int printf(const char *, ...), total(int), hip_sum(void);
int offset(void) { return 0; }
int main(void) { int first = hip_sum(); printf("%d %d\n", first, total(2)); }
C
clang -fPIC -c both.c; ompc "${ON_GPU[@]}" -mcode-object-version=5 used.c scale.c
TARGETS=(-nogpulib --offload-arch=gfx1100,gfx90a)
for driver in --offload-new-driver --no-offload-new-driver; do
  step "$driver"
  gpuxx -fgpu-rdc $driver kernel.hip
  link_alone both.o kernel.o used.o scale.o "${HIP_RT[@]}" -Wl,--offload-compress -o app
  prints "64 1006" on_gfx1100 ./app
  same "$(image_targets app | sed 's/ .*//')" gfx1100; fatbin_is_last app
  fatbin app bundle; same "$(head -c 4 bundle)" CCOB; has gfx90a "$(clang-offload-bundler -type=o -list -input=bundle)"
done
step "-r"
gpuxx -fgpu-rdc --offload-new-driver kernel.hip
"$LD" -r "${RUNTIME[@]}" --offload-arch=gfx1100 kernel.o used.o scale.o -o sealed.o
link_alone both.o sealed.o "${HIP_RT[@]}" -o app; prints "64 1006" on_gfx1100 ./app
step "another linker has joined the two tables"
ld -r kernel.o used.o -o joined.o
rejects 'joined\.o: .*OpenMP and of HIP in one section' "$LD" -shared "${RUNTIME[@]}" joined.o scale.o -o none.so
step "as the wrapper"
omp_link "${ON_GPU[@]}" both.o kernel.o used.o scale.o "${HIP_RT[@]}" -o app; prints "64 1006" on_gfx1100 ./app
HELD="both runtimes ran their kernels"
