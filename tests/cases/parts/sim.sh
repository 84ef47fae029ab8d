# AMD's real HIP runtime over a simulated driver: see tests/gpu-sim/README.md. HIP_PREFIX holds runtime 6.3.3.
[ -e "${HIP_PREFIX:-}/lib/libamdhip64.so" ] || fail "no HIP runtime in $HIP_PREFIX: run scripts/setup.sh"
SIM=$ROOT/tests/gpu-sim
export AMD_COMGR_CACHE=0
HIP_RT=(-L"$HIP_PREFIX/lib" -lamdhip64 -Wl,--allow-shlib-undefined)
# on_gpu [OPTION...] ARCH COMMAND...: the options are those of fake_gpu.py.
on_gpu() { LD_LIBRARY_PATH=$HIP_PREFIX/lib timeout 120 python3 "$SIM/fake_gpu.py" "$@"; }
# Debian's own runtime, 5.2: it only loads, and only plain bundles of code object version 4.
on_old_gpu() { env -u LD_LIBRARY_PATH timeout 120 python3 "$SIM/fake_gpu.py" "$@"; }
# on_new_gpu ARCH PROGRAM...: HIP 7.2. Link the program with "${NEW_HIP_RT[@]}", and name it by a path.
NEW_HIP_RT=(-L"$ROCM7/lib" -lamdhip64 -Wl,--allow-shlib-undefined)
on_new_gpu() { env -u LD_LIBRARY_PATH timeout 120 python3 "$SIM/fake_gpu.py" --loader="$ON_NEWEST" "$@"; }
# loads ARCH LIBRARY: the runtime unpacks the library's bundles and finds every registered kernel.
loads() {
  HIP_ENABLE_DEFERRED_LOADING=0 on_gpu "$1" python3 -c "import ctypes; ctypes.CDLL('$2')" || fail "$2 does not load on $1"
}
cat > gpu.h <<'H'
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#define TID __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; dim3(unsigned a = 1) : x(a), y(1), z(1) {} };
typedef struct stream *hipStream_t;
extern "C" {
int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, hipStream_t = 0);
int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, hipStream_t);
int hipMalloc(void *, unsigned long), hipMemcpy(void *, const void *, unsigned long, int);
int hipMemcpyToSymbol(const void *, const void *, unsigned long, unsigned long, int);
int hipGetLastError(), printf(const char *, ...);
}
// A runtime that is short of resources fails a call, and that must not look like a kernel's wrong result.
#define CHECKED(CALL) if (int status = CALL) printf("HIP status %d from %s\n", status, #CALL)
// Runs KERNEL on 32 threads and gives the sum of what they wrote.
#define SUM(KERNEL) ([] { int *d = 0, h[32] = {}, s = 0; CHECKED(hipMalloc(&d, sizeof h)); KERNEL<<<1, 32>>>(d); \
  CHECKED(hipGetLastError()); CHECKED(hipMemcpy(h, d, sizeof h, 2)); for (int v : h) s += v; return s; }())
H
TARGETS=(-nogpulib --offload-arch=gfx900,gfx90a,gfx1100)
gpuxx() {
  "${HIPCXX:-clang++}" -x hip -nogpuinc -include gpu.h "${TARGETS[@]}" -mcode-object-version=5 -O2 -fPIC \
    -Xclang -default-function-attr -Xclang amdgpu-no-heap-ptr -c "$@"
}
fatbin() { llvm-objcopy --dump-section .hip_fatbin="$2" "$1" /dev/null || fail "$1 has no .hip_fatbin"; }
fatbin_is_last() {
  same "$(llvm-readelf -SW "$1" | sed -n 's/^ *\[ *[0-9]*\] //p' | awk '$3 !~ /^0+$/ && $1 ~ /^\./ { print $3, $1 }' | sort | tail -1 | cut -d' ' -f2)" .hip_fatbin
}
