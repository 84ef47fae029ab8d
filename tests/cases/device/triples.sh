#!/usr/bin/env bash
# Newer compilers name the processor or its family in the triple, as in amdgpu11.00-amd-amdhsa, and nowhere else.
. "$(dirname "$0")/../parts/prelude.sh"
use sim offload
"$LD" shims shims > /dev/null; llvm23=--llvm-dir=${CLANG23%/bin/*}
echo 'int value(void); kernel void fresh(global int *p) { *p = value(); }' > fresh.cl
echo 'int value(void) { return 1; }' > value.cl; echo 'kernel void old(global int *p) { *p = 2; }' > old.cl
# cl ARCHITECTURE SOURCE OUTPUT OPTION...
cl() { "$CLANG23" -nogpulib -O2 --target="$1-amd-amdhsa" -c "$2" -o "$3" "${@:4}"; }
cl amdgpu11.00 fresh.cl fresh.o; cl amdgpu11.00 value.cl value.o; cl amdgcn old.cl old.o -mcpu=gfx1100
cl amdgpu11.00 fresh.cl fresh.bc -flto; cl amdgcn old.cl old.bc -flto -mcpu=gfx1100
cl amdgpu11 fresh.cl fresh11.bc -flto; cl amdgpu11 value.cl value11.bc -flto; cl amdgpu9.0a value.cl value90a.bc -flto
cl amdgpu9 value.cl value9.bc -flto
processor() {
  "$LD" "$llvm23" --fatal-warnings -shared "$@" -o k.co || fail "link failed"
  llvm-readelf -h k.co | grep -oE 'gfx[^,]*'
}
step "objects of both spellings"; same "$(processor fresh.o value.o old.o)" gfx1100
step "bitcode of a family, a processor and the old spelling"; same "$(processor value11.bc fresh.bc old.bc)" gfx1100
on_gpu gfx1100 python3 "$SIM/hip_load.py" k.co fresh old || fail "does not load"
step "a family alone is its generic processor"; same "$(processor fresh11.bc value11.bc)" gfx11-generic
step "or the one that is asked for"; same "$(processor fresh11.bc value11.bc -plugin-opt=mcpu=gfx1101)" gfx1101
step "another processor or family is refused"
refuses "$LD" "$llvm23" -shared fresh.bc value90a.bc -o k.co; has 'value90a\.bc.*gfx90a' "$ERR"
refuses "$LD" "$llvm23" -shared fresh.bc value9.bc -o k.co; has 'value9\.bc.*amdgpu9' "$ERR"

echo 'extern "C" __global__ void fill(int *p) { p[TID] = TID; } int main() { printf("%d\n", SUM(fill)); }' > k.hip
HIPCXX=clang23 TARGETS=(-nogpulib --offload-targets=amdgpu11.00-amd-amdhsa --offload-arch=gfx1100)
for driver in --no-offload-new-driver --offload-new-driver; do
  step "HIP with $driver: the bundle has the id that runtimes look for"
  gpuxx -B shims -fgpu-rdc $driver k.hip; linkxx k.o "${HIP_RT[@]}" -Wl,"$llvm23" -o app
  same "$(targets_in app)" gfx1100
done
prints 496 on_gpu gfx1100 ./app
step "the old driver links an object of one spelling by a line of the other"
gpuxx -B shims -fgpu-rdc --no-offload-new-driver k.hip
clang23 -B shims --hip-link -fgpu-rdc --no-offload-new-driver -no-hip-rt --offload-arch=gfx1100 k.o "${HIP_RT[@]}" -o app
has fill "$(device_exports app gfx1100)"
step "and without -fgpu-rdc"; gpuxx -B shims --no-offload-new-driver k.hip; same "$(targets_in k.o)" gfx1100
step "a container that names the processor in its triple alone"
cl amdgpu11.00 old.cl only.bc -flto; llvm-offload-binary -o only.img --image=file=only.bc,triple=amdgpu11.00-amd-amdhsa,kind=hip
shims/clang-linker-wrapper "$llvm23" --emit-fatbin-only only.img -o only.fat
has 'amdgcn-amd-amdhsa--gfx1100$' "$(clang-offload-bundler -type=o -list -input=only.fat)"
HELD="objects, bitcode, bundles and containers gave the processor of their triple"
