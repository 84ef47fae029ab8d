#!/usr/bin/env bash
# Device code that clang's own tools have linked is left alone, although the inputs still carry it.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload; one_target
shell_compiler unused <<<'exit 1'
for driver in --no-offload-new-driver --offload-new-driver; do
  step "$driver"
  hipc -fgpu-rdc "$driver" dev.hip main.hip; rm -f libdev.a; llvm-ar rc libdev.a dev.o
  linkxx -fuse-ld=lld --hip-link -fgpu-rdc "$driver" -no-hip-rt "${GPU[@]}" main.o libdev.a "${RT[@]}" \
    -Wl,--llvm-dir=unused -o app
  RT_ALIGN_8=1 prints $'kmain\nklib' ./app
  bundle_ids app > /dev/null; same "$(grep -ao __CLANG_OFFLOAD_BUNDLE__ app.fat | wc -l)" 1
done
step "a library that exports clang 15's name for its bundle does not stand in for ours"
echo 'char __hip_fatbin[8];' | gcc -shared -fPIC -x c - -o libother.so
HIPCXX=clang-15 hipc -fgpu-rdc dev.hip main.hip
linkxx ./libother.so main.o dev.o "${RT[@]}" -o app; prints $'kmain\nklib' ./app
HELD="no code generator ran after clang's tools, and one bundle was shipped"
