#!/usr/bin/env bash
# A call of clang-linker-wrapper with CUDA, SPIR-V or OpenMP code for NVIDIA goes to LLVM's wrapper.
# The host and AMDGPU links that it starts come back.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
export XDG_CACHE_HOME=$T/cache PATH=$PATH:$CUDA_PREFIX/bin
# handed_on WHAT COMMAND...: it succeeds under `offld run`, and one line says why. In strict mode it fails.
handed_on() {
  rejects "holds $1.*work for another clang-linker-wrapper" "$LD" run --strict -- "${@:2}"
  succeeds "$LD" run -- "${@:2}"
  has "^offld: .* holds $1.*, so .*/bin/clang-linker-wrapper takes this step\$" "$ERR"
  same "$(grep -c '^offld:' <<< "$ERR")" 1
}
is_ours() { has 'Linker: offld' "$(readelf -p .comment "$1")"; }
cat > gpu.h <<'X'
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" __attribute__((global)) void run(int *p) { *p = 1; }
extern "C" int probe() { return 42; }
X
echo 'int printf(const char *, ...), probe(void); int main(void) { printf("%d\n", probe()); }' > main.c
clang -c main.c

step "CUDA, in a member of an archive"
CUDA=(clang --offload-new-driver -fgpu-rdc --offload-arch=sm_90 --cuda-path="$CUDA_PREFIX" -nogpuinc -nogpulib -w)
"${CUDA[@]}" -x cuda -O1 -fPIC -c gpu.h -o cuda.o; ar rc libcuda_part.a cuda.o
CUDA_LINK=(clang --offload-link --cuda-path="$CUDA_PREFIX" -w)
CUDA_RUNTIME=("$CUDA_PREFIX/lib/libcudart_static.a" -lstdc++)
handed_on 'CUDA code' "${CUDA_LINK[@]}" -Wl,--should-extract=sm_90 main.o libcuda_part.a "${CUDA_RUNTIME[@]}" -o app
is_ours app; prints 42 ./app; has '\.nv_fatbin' "$(readelf -SW app)"
step "CUDA, in a link that is large enough to fork"
echo 'char padding[5 << 20] = {1};' | clang -c -x c - -o padding.o
handed_on 'CUDA code' "${CUDA_LINK[@]}" main.o padding.o cuda.o "${CUDA_RUNTIME[@]}" -o app; prints 42 ./app
step "CUDA, with -r"
handed_on 'CUDA code' "${CUDA_LINK[@]}" -r cuda.o -o sealed.o
link main.o sealed.o "${CUDA_RUNTIME[@]}" -o app; prints 42 ./app
step "a member that the link has no use for"
echo 'int probe(void) { return 7; }' | clang -c -x c - -o plain.o
silent "$LD" run --strict -- "${CUDA_LINK[@]}" main.o plain.o libcuda_part.a -o app; prints 7 ./app

step "OpenMP for NVIDIA"
OPENMP=(clang -fopenmp --offload-arch=sm_90 --cuda-path="$CUDA_PREFIX" -nogpulib -fPIC -w)
printf '#pragma omp declare target\nint variable = 1;\n#pragma omp end declare target\n' > omp.c
"${OPENMP[@]}" -O1 -c omp.c
handed_on 'OpenMP code' "${OPENMP[@]}" -nostdlib -shared omp.o -o omp.so; is_ours omp.so

step "AMDGPU and SPIR-V in one bundle"
MIXED=(clang --offload-new-driver -use-spirv-backend -nogpuinc -nogpulib -O2 -fPIC -w)
MIXED+=(--offload-arch=gfx90a --offload-arch=amdgcnspirv)
has_both() { local table; table=$("$LD" inspect "$1"); has gfx90a "$table"; has amdgcnspirv "$table"; }
handed_on 'SPIR-V code' "${MIXED[@]}" -x hip -c gpu.h -o mixed.o; has_both mixed.o
step "that bundle stays whole when it is stripped and compressed"
link -shared mixed.o -Wl,--offload-compress,--offload-strip-debug -o mixed.so; has_both mixed.so
succeeds "$LD" extract mixed.o -o before; succeeds "$LD" extract mixed.so -o after; cmp before/*.spv after/*.spv
has 'Linker: offld' "$(readelf -p .comment before/*gfx90a*)"
step "the same with -fgpu-rdc"
"${MIXED[@]}" -fgpu-rdc -x hip -c gpu.h -o rdc.o
handed_on 'SPIR-V code' "${MIXED[@]}" -fgpu-rdc --hip-link -no-hip-rt -shared rdc.o -o rdc.so; has_both rdc.so; is_ours rdc.so
HELD="LLVM's wrapper links the other devices' code, offld links the rest, and mixed bundles come out whole"
