#!/usr/bin/env bash
# The host link's options reach the device links where they make sense, and the bytes never depend on the threads.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload
hipc "${OLD[@]}" -g dev.hip main.hip; compiler_only amd clang
shared() { "$LD" -shared main.o dev.o "$@" -o lib.so || fail "link failed"; code_object lib.so gfx90a; }
for route in --no-fork --llvm-dir=amd; do
  step "$route: any number of threads and jobs"
  shared "$route" --threads=1 --offload-jobs=1; mv lib.so one.so; shared "$route" --threads=8 --offload-jobs=8; cmp one.so lib.so
  step "$route: only kernels and variables stay global"
  same "$(device_exports lib.so gfx90a)" "bias klib kmain"; lacks scale "$(llvm-nm lib.so.co)"
  step "$route: --offload-export"
  shared "$route" --offload-export='*scale*'; same "$(device_exports lib.so gfx90a)" "_Z5scalei bias klib kmain"
  step "$route: --lto-O0"
  shared "$route" --lto-O0; has scale "$(llvm-nm lib.so.co)"
done
step "debug information stays, unless -S or -s asks"
has debug_info "$(llvm-readelf -S lib.so.co)"
shared -s; lacks debug_info "$(llvm-readelf -S lib.so.co)"; has symtab "$(llvm-readelf -S lib.so.co)"
shared -s --offload-debug-dir=debug; lacks debug_info "$(llvm-readelf -S lib.so.co)"; grep -rqa debug_info debug
step "--offload-linker-arg can name options and inputs"
hipc "${OLD[@]}" --cuda-device-only --no-gpu-bundle-output --no-offload-arch=gfx1100 dev.hip -o dev.bc
"$LD" -shared main.o --offload-arch=gfx90a --offload-linker-arg={dev.bc,--build-id} -o lib.so
same "$(device_exports lib.so gfx90a)" "bias klib kmain"; has 'Build ID' "$(llvm-readelf -n lib.so.co)"
step "with exports, an import may stay undefined"
hipc "${OLD[@]}" -fvisibility=default main.hip
"$LD" -shared main.o --offload-internalize=exports -o lib.so; code_object lib.so gfx90a; has 'U _Z5scalei' "$(llvm-nm -D lib.so.co)"
HELD="exports, optimization level, stripping and extra arguments took effect on both routes"
