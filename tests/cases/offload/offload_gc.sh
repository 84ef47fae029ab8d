#!/usr/bin/env bash
# --offload-gc drops the kernels and variables that live host code cannot reach, with their registrations.
. "$(dirname "$0")/../parts/prelude.sh"
use hip traced_runtime offload
cat > k.hip <<'E'
__device__ int set_by_host, read_by_kernel = 4, dead_table[1000] = {1}, exported_variable;
__attribute__((managed)) int managed = 1;
extern "C" {
__global__ void launched(int *p) { *p = read_by_kernel; }
__global__ void exported(int *p) { *p = 1; }
__global__ void dead(int *p) { *p = dead_table[*p]; }
__global__ void by_address(int *p) { *p = 2; }
__global__ void refers(void **p) { *p = (void *)by_address; }
void *api() { launched<<<1, 1>>>(0); refers<<<1, 1>>>(0); return &set_by_host; }
void unreachable() { dead<<<1, 1>>>(0); }
}
template <int N> __global__ void twin(int *p) { *p = N; }
void also_unreachable() { twin<1><<<1, 1>>>(0); }
E
echo '{ global: api; exported; exported_variable; local: *; };' > api.map
echo 'void *api(void); int main(void) { return !api(); }' > main.c
compiler_only amd clang; one_target
while read -ra flags; do
  link=${flags[0]} compile=("${flags[@]:1}")
  step "compiled with ${compile[*]}, linked with $link"
  hipc -fgpu-rdc -ffunction-sections -fdata-sections "${compile[@]}" k.hip
  listing=$(linkxx -shared k.o "${TRACE[@]}" -Wl,--version-script=api.map,--offload-gc,--print-gc-sections,"$link" -o libk.so)
  has 'kernel dead' "$listing"; has 'variable dead_table' "$listing"
  same "$(device_exports libk.so gfx90a | sed 's/ read_by_kernel//')" \
    "by_address exported exported_variable launched managed managed.managed refers set_by_host"
  has read_by_kernel "$(llvm-nm libk.so.co)"
  lacks 'dead|twin' "$(llvm-readelf --notes --symbols libk.so.co)"
  link main.c ./libk.so "${TRACE[@]}" -o app
  same "$(./app | awk 'NF > 1 { print $2 }' | sort | xargs)" "exported exported_variable launched managed refers set_by_host"
done <<'E'
--gc-sections --no-offload-new-driver
--no-gc-sections --no-offload-new-driver -O0 -fno-plt
--gc-sections --no-offload-new-driver -Xclang -emit-obj
--gc-sections --offload-new-driver
--llvm-dir=amd --offload-new-driver
E
step "the negative spelling takes it back"
"$LD" -shared k.o --version-script=api.map --offload-gc --no-offload-gc -o libk.so; has ' dead ' "$(device_exports libk.so gfx90a)"
step "registration that cannot be read stays whole"
hipc "${OLD[@]}" -mcmodel=large -Xarch_host -ffunction-sections -Xarch_host -fdata-sections k.hip 2> /dev/null
"$LD" -shared k.o --version-script=api.map --offload-gc -o libk.so; has ' dead ' "$(device_exports libk.so gfx90a)"
step "finished bundles cannot be collected"
hipc k.hip; has 'warning: --offload-gc has no effect' "$("$LD" -shared k.o --offload-gc -o libk.so 2>&1)"
HELD="dead kernels and variables went from the image and from registration, for both drivers"
