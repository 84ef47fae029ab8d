#!/usr/bin/env bash
# Device code that is not HIP's for AMDGPU is refused while unlinked, and passes through once it is finished.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload
echo 'int value(void) { return 1; }' | clang -fPIC -x c -c - -o plain.o; echo image > image
embed() {
  llvm-offload-binary -o container "--image=file=image,$1"
  echo "${3:-}" | clang -fPIC -x c -c - -Xclang -fembed-offload-object=container -o "$2"
}
for kind in openmp cuda; do
  step "unlinked $kind"
  embed "triple=nvptx64-nvidia-cuda,arch=sm_70,kind=$kind" $kind.o
  refuses "$LD" -shared plain.o $kind.o -o lib.so; has "$kind\\.o: holds unlinked $kind" "${ERR,,}"
done
step "-r keeps it for a later link"
"$LD" -r openmp.o plain.o -o both.o; has 'llvm\.offloading' "$(llvm-readelf -SW both.o)"
step "an archive member that is not loaded does no harm"
llvm-ar rc libomp.a openmp.o; "$LD" -shared plain.o libomp.a -o lib.so
step "OpenMP that LLVM's wrapper has finished"
llvm-offload-binary -o container --image=file=image,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=openmp
llvm-offload-wrapper --kind=openmp --triple=x86_64-pc-linux-gnu container -o wrapped.bc; clang -fPIC -c wrapped.bc
"$LD" -shared openmp.o wrapped.o -o lib.so; has 'llvm\.offloading +LLVM_OFFLOADING .* A ' "$(llvm-readelf -SW lib.so)"
step "unlinked SPIR-V, unless --offload-arch leaves it out"
echo '__global__ void k() {}' > k.hip; GPU=(-nogpulib --offload-arch=gfx90a,amdgcnspirv); hipc "${OLD[@]}" k.hip
refuses "$LD" -shared k.o -o lib.so; has 'k\.o: holds unlinked SPIR-V' "$ERR"
"$LD" -shared k.o --offload-arch=gfx90a -o lib.so; same "$(targets_in lib.so)" gfx90a
step "a bundle without host code"
one_target; hipc --cuda-device-only k.hip -o device.o
refuses "$LD" -shared plain.o device.o -o lib.so; has 'device\.o: .*no host code' "$ERR"
HELD="nothing was dropped silently"
