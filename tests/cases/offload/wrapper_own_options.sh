#!/usr/bin/env bash
# Each of clang-linker-wrapper's own options has its effect on the link.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload
"$LD" shims shims > /dev/null
cat > k.hip <<'X'
static __device__ int helper(int *p) { return p[1] + 1; }
extern "C" __global__ void fill(int *p) { *p = helper(p); }
X
hipc "${NEW[@]}" -Xclang -disable-llvm-passes k.hip; llvm-ar rc libk.a k.o
# says OPTION...: what a link for one target prints. The library is lib.so.
says() { shims/clang-linker-wrapper -shared k.o --offload-arch=gfx1100 "$@" -o lib.so 2>&1 || fail "link failed: $*"; }
device_symbols() { says "$@"; code_object lib.so gfx1100; llvm-nm lib.so.co; }
bundle_size() { says "$@"; llvm-objcopy --dump-section .hip_fatbin=fat lib.so copy.so; stat -c %s fat; }

step "the optimizer's options"
lacks helper "$(device_symbols)"
for option in --opt-level=O0 -mllvm=-inline-threshold=-1000000 --offload-opt=-inline-threshold=-1000000; do
  step "$option"; has helper "$(device_symbols $option)"
done
step "remarks"
same "$(says)" ""
has 'inlined into' "$(says --pass-remarks=inline)"
has 'not inlined into' "$(says --pass-remarks-missed=inline -mllvm=-inline-threshold=-1000000)"
has 'instructions in function' "$(says --pass-remarks-analysis=asm-printer)"
step "--wrapper-verbose shows the linker's options"
has 'ld.lld" .*-mattr=\+cumode.*--offload-jobs=3' "$(says --wrapper-verbose --device-compiler=-mcumode --wrapper-jobs=3)"
step "--compress and --compression-level"
plain=$(bundle_size); fast=$(bundle_size --compress --compression-level=-100); usual=$(bundle_size --compress)
((usual < fast && fast < plain)) || fail "sizes $usual, $fast and $plain"
step "--linker-arg"
says --linker-arg=-soname=libnamed.so; has libnamed.so "$(readelf -d lib.so)"
step "--wrapper-time-trace and its granularity"
says --wrapper-time-trace=trace.json; has '"name":"Link"' "$(cat trace.json)"
says --wrapper-time-trace=trace.json --wrapper-time-trace-granularity=999999999; lacks '"name":"Link"' "$(cat trace.json)"
step "--should-extract, which is --offload-archive-arch"
from_archive() { shims/clang-linker-wrapper -shared --whole-archive libk.a "$@" -o lib.so; targets_in lib.so; }
prints "gfx1100 gfx90a" from_archive
prints gfx90a from_archive --should-extract=gfx90a
prints gfx1100 from_archive --offload-archive-arch=gfx1100
step "--offload-triple-linker-arg"
lacks helper "$(device_symbols --offload-triple-linker-arg=amdgpu9.0a-amd-amdhsa=--lto-O0)"
has helper "$(device_symbols --offload-triple-linker-arg=amdgpu11.00-amd-amdhsa=--lto-O0)"
step "options that offld cannot follow"
for option in dry-run embed-bitcode override-image print-wrapped-module compiler-arg; do
  rejects "does not support .*--$option" shims/clang-linker-wrapper --$option -shared k.o -o lib.so
done
HELD="the wrapper's options reached the device links, the bundle and the host link"
