#!/usr/bin/env bash
# Remarks of device code generation are printed on both routes, from the cache too, and are not warnings.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload
"$LD" shims shims > /dev/null; compiler_only amd clang
usage=-pass-remarks-analysis=kernel-resource-usage
is_remarks() { has 'remark: .*VGPRs: [0-9]' "$1"; lacks warning "$1"; }
hipc "${OLD[@]}" dev.hip main.hip
for route in --no-fork --llvm-dir=amd; do
  step "$route: named alone, under --fatal-warnings"
  link=("$LD" "$route" -shared main.o dev.o --fatal-warnings --offload-cache-dir=cache -o lib.so)
  "${link[@]}" --offload-linker-arg=-plugin-opt=$usage 2> cold || fail "link failed"; is_remarks "$(cat cold)"
  same "$(sed -n 's/^offld: code generation for \(.*\):$/\1/p' cold | xargs)" "$(targets_in lib.so)"
  step "$route: from the cache, and with the option on the host's line"
  "${link[@]}" -mllvm $usage 2> warm; cmp cold warm
done
one_target
for driver in --no-offload-new-driver --offload-new-driver; do
  step "clang's option, with $driver"
  hipc -fgpu-rdc $driver dev.hip main.hip
  OFFLD_FLAGS=--llvm-dir=amd clang++ -B shims --hip-link -fgpu-rdc $driver -no-hip-rt --offload-arch=gfx90a -O2 -shared \
    -Rpass-analysis=kernel-resource-usage -Rpass=inline main.o dev.o -o lib.so 2> log || fail "link failed"
  is_remarks "$(cat log)"; has 'remark: .*scale.* inlined into .*kmain' "$(cat log)"
done

echo '__attribute__((warning("take care"), noinline)) __device__ void old(int *p) { *p = 1; }
extern "C" __global__ void k(int *p) { old(p); }' > warn.hip; hipc "${OLD[@]}" warn.hip
for route in --no-fork --llvm-dir=amd; do
  step "$route: a warning is still one"
  link=("$LD" "$route" -shared warn.o -o lib.so)
  has 'warning: .*take care' "$("${link[@]}" 2>&1)"; same "$("${link[@]}" --no-warnings 2>&1)" ""
  refuses "${link[@]}" --fatal-warnings; has 'take care' "$ERR"
  refuses "${link[@]}" --offload-linker-arg=--fatal-warnings
done
HELD="remarks were shown for each target and failed no link, and warnings did"
