#!/usr/bin/env bash
# -fgpu-rdc together with host -flto: the old driver's objects are bundles, and the new driver's are bitcode.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload; one_target
echo '__device__ int extra() { return 1; }' > extra.hip
sed -i 's/^__device__ int scale(int);/& __device__ int extra();/; s/scale(\*p)/& + extra()/' main.hip
compiler_only amd clang
while read -ra flags; do
  link=${flags[0]} compile=("${flags[@]:1}")
  step "compiled with ${compile[*]}, linked with $link"
  hipc -fgpu-rdc "${compile[@]}" dev.hip main.hip extra.hip; rm -f libdev.a; llvm-ar rc libdev.a dev.o extra.o
  linkxx main.o libdev.a "${RT[@]}" -Wl,--gc-sections "$link" -o app
  prints $'kmain\nklib' ./app; bundled kmain; bundled klib
  lacks 'llvm\.offloading' "$(llvm-readelf -SW app)"
done <<'E'
-flto --no-offload-new-driver -flto
-flto=thin --no-offload-new-driver -flto=thin --offload-compress
-Wl,--offload-gc --offload-new-driver -flto
-Wl,--llvm-dir=amd --offload-new-driver -flto
E
HELD="both drivers, plain and compressed, with a member that holds only device code"
