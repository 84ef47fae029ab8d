#!/usr/bin/env bash
# -fgpu-rdc with device code in a static library named in a response file: clang calls the linker
# under test once per architecture on bitcode, and then for the host.
. "$(dirname "$0")/../parts/prelude.sh"
use hip devld rdc
hipc -fgpu-rdc --no-offload-new-driver dev.hip main.hip; llvm-ar rc libdev.a dev.o; echo libdev.a > libs.rsp
step "device and host link through the driver"
linkxx -B bin --hip-link -fgpu-rdc --no-offload-new-driver -no-hip-rt "${GPU[@]}" main.o @libs.rsp "${RT[@]}" -Wl,--gc-sections -o app
has 'gfx1100' "$(cat device.log)"
step "launching both kernels"
prints $'kmain\nklib' ./app
bundled kmain; bundled klib
prints "" llvm-nm -D -u kmain.gfx90a.co
HELD="a device call into an archive member resolves for both targets and both kernels launch"
