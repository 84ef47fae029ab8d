#!/usr/bin/env bash
# What clang hands to clang-linker-wrapper for the device compiler has the effect that it has with LLVM's wrapper.
. "$(dirname "$0")/../parts/prelude.sh"
use sim offload
"$LD" shims shims > /dev/null; TARGETS=(-nogpulib --offload-arch=gfx1100); HIPCXX=clang23
link23() { clang23 -B shims --hip-link -fgpu-rdc -no-hip-rt --offload-arch=gfx1100 -O2 "$@"; }
main='int main() { printf("%d\n", SUM(fill)); }'

step "--hipstdpar replaces the math that a GPU lacks"
mkdir -p inc/thrust inc/rocprim; : > inc/hipstdpar_lib.hpp
cat > stdpar.hip <<X
extern "C" __global__ void fill(int *p) { p[TID] = __builtin_acosh(TID); }
extern "C" __attribute__((device, used)) double __hipstdpar_acosh_f64(double x) { return 2; }
$main
X
silent gpuxx -B shims --hipstdpar --hipstdpar-{,thrust-,prim-}path=inc stdpar.hip
linkxx stdpar.o "${HIP_RT[@]}" -o app; prints 64 on_gpu gfx1100 ./app

step "the profile runtime comes from clang's resource folder"
mkdir -p res/lib/amdgcn-amd-amdhsa res/lib/host; ln -s "$("$CLANG23" -print-resource-dir)/include" res/include
cat > runtime.c <<'X'
int __llvm_profile_runtime;
__attribute__((visibility("protected"))) long from_the_runtime;
int __llvm_profile_sampling_gpu(int bits) { return 1; }
void __llvm_profile_instrument_gpu(long *counter, long *uniform, long step) { *counter += step; from_the_runtime++; }
X
"$CLANG23" --target=amdgcn-amd-amdhsa -mcode-object-version=5 -nogpulib -O2 -flto -c runtime.c
llvm-ar rc res/lib/amdgcn-amd-amdhsa/libclang_rt.profile.a runtime.o; llvm-ar rc res/lib/host/libclang_rt.profile.a
echo 'extern "C" __global__ void fill(int *p) { p[TID] = TID; }' "$main" > k.hip
silent gpuxx -B shims -resource-dir res -fprofile-generate k.hip; has from_the_runtime "$(device_exports k.o gfx1100)"
step "named alone, it is beside the host's"
gpuxx -B shims -resource-dir res -fprofile-generate -fgpu-rdc k.hip
"$LD" -shared k.o res/lib/host/libclang_rt.profile.a --llvm-dir="${CLANG23%/bin/*}" -o lib.so
has from_the_runtime "$(device_exports lib.so gfx1100)"

step "split DWARF and optimization records"
gpuxx -B shims -fgpu-rdc -g k.hip
silent link23 -shared -g -gsplit-dwarf -fsave-optimization-record k.o -o lib.so; code_object lib.so gfx1100
has 'dwo_name.*lib.so.amdgcn_dwo/0.dwo' "$(llvm-dwarfdump lib.so.co)"; has fill "$(llvm-dwarfdump lib.so.amdgcn_dwo/0.dwo)"
has '^Function: +fill' "$(cat lib.so.amdgcn.opt.ld.yaml)"

step "options for a triple reach only its targets, and --no-lto is known"
HIPCXX=clang++ TARGETS=(-nogpulib '--offload-arch=gfx90a,gfx1100'); gpuxx "${NEW[@]}" k.hip
shims/clang-linker-wrapper --no-lto --device-linker=amdgpu9.0a-amd-amdhsa=--build-id -shared k.o -o lib.so
code_object lib.so gfx90a; has 'Build ID' "$(llvm-readelf -n lib.so.co)"
code_object lib.so gfx1100; lacks 'Build ID' "$(llvm-readelf -n lib.so.co)"
step "a standard pipeline is a level, and another is refused"
shims/clang-linker-wrapper --device-linker='--lto-newpm-passes=default-post-link<O0>' -shared k.o -o named.so
shims/clang-linker-wrapper --device-linker=--lto-O0 -shared k.o -o level.so; cmp named.so level.so
rejects 'lto-newpm-passes' shims/clang-linker-wrapper --device-linker=--lto-newpm-passes=inline -shared k.o -o lib.so

step "CMake finds the linker's line in a verbose link"
clang++ -B "$T/shims" --hip-link "${NEW[@]}" -no-hip-rt -v -shared k.o -o lib.so 2> verbose.log
cat > parse.cmake <<'X'
include(CMakeParseImplicitLinkInfo)
file(READ verbose.log text)
cmake_parse_implicit_link_info("${text}" libraries folders frameworks log "")
message("${libraries}")
X
has 'stdc\+\+;m;' "$(cmake -P parse.cmake 2>&1)"; has "^ \"$T/shims/ld.lld\" " "$(cat verbose.log)"
HELD="hipstdpar, the profile runtime, side files and options for one triple took effect"
