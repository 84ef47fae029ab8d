# Separately compiled device code, and what a code object says about its kernels.
use sim refuses
cat >> gpu.h <<'H'
#define __shared__ __attribute__((shared))
#define FUNCTION extern "C" __device__ __attribute__((noinline))
#define KERNEL extern "C" __global__ void
#define USE(REGISTER) asm volatile("v_mov_b32 " #REGISTER ", 0" ::: #REGISTER)
#define BOUNDS(N) __attribute__((amdgpu_flat_work_group_size(1, N)))
H
ARCH=gfx1100
# device FORM NAME [FLAG...] compiles NAME.hip for ARCH. FORM is bitcode (to NAME.bc), or to NAME.o: native for
# clang 22, sized for the same with .stack_sizes, info for clang 23 with .amdgpu.info.
device() {
  local form=$1 name=$2 compiler=clang++ flags=() suffix=o TARGETS=(-nogpulib "--offload-arch=$ARCH"); shift 2
  case $form in
    bitcode) suffix="bc" ;;
    native) flags=(-Xclang -emit-obj) ;;
    sized) flags=(-Xclang -emit-obj -fstack-size-section) ;;
    info) compiler=$CLANG23 flags=(-fno-offload-lto -mllvm -amdgpu-enable-object-linking) ;;
  esac
  HIPCXX=$compiler gpuxx -w -fgpu-rdc --cuda-device-only --no-gpu-bundle-output "${flags[@]}" "$@" "$name.hip" -o "$name.$suffix"
}
# figure FILE KERNEL KEY: a value from the kernel's entry in the note.
figure() {
  llvm-readelf --notes "$1" | awk -v kernel="$2" -v key=".$3:" '
    /^  - / { $1 = ""; $0 = $0; delete entry } { entry[$1] = $2 }
    entry[".name:"] == kernel && key in entry { print entry[key]; exit }'
}
# directive FILE KERNEL NAME: a field of its descriptor, as LLVM reads it.
directive() { llvm-objdump -D --disassemble-symbols="$2.kd" "$1" | awk -v name=".amdhsa_$3" '$1 == name { print $2 }'; }
within() { [ "$1" -ge "$2" ] && [ "$1" -le "$3" ] || fail "got $1, want $2 to $3"; }
kernels() { llvm-readelf --notes "$1" | awk '/^    \.name:/ { print $2 }' | sort | xargs; }
# runs FILE KERNEL EXPRESSION: on gfx1100, 32 work-items turn p[i] = i into the Python EXPRESSION of i.
runs() { on_gpu gfx1100 python3 "$PARTS/launch.py" "$@" || fail "$2 does not run"; }
