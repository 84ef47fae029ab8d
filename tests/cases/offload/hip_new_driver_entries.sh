#!/usr/bin/env bash
# The new offload driver finds kernels through __start_/__stop_llvm_offload_entries and carries device
# bitcode in .llvm.offloading. The table must survive --gc-sections; the bitcode must not be shipped.
. "$(dirname "$0")/../parts/prelude.sh"
use hip devld rdc
hipc -fgpu-rdc --offload-new-driver -ffunction-sections -fdata-sections dev.hip main.hip; llvm-ar rc libdev.a dev.o
step "device and host link through clang-linker-wrapper"
COMPILER_PATH=$T/bin linkxx --hip-link -fgpu-rdc --offload-new-driver -no-hip-rt "${GPU[@]}" \
  main.o libdev.a "${RT[@]}" -Wl,--gc-sections -o app
has 'gfx1100' "$(cat device.log)"
export RT_ALIGN_8=1   # this driver does not ask for page alignment
step "launching both kernels"
prints $'kmain\nklib' ./app
bundled kmain; bundled klib
step "device bitcode is left out of the program"
lacks '\.llvm\.offloading' "$(llvm-readelf -SW app)"
HELD="the entry table survives --gc-sections, both kernels launch, no bitcode is shipped"
