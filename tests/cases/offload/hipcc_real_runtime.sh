#!/usr/bin/env bash
# The installed hipcc, headers, device libraries and libamdhip64: an -fgpu-rdc library links and loads.
# No GPU is needed, as nothing is launched.
. "$(dirname "$0")/../parts/prelude.sh"
use loader devld offload
printf '#!/bin/sh\ntouch "%s/host.log"\nexec "%s" "$@"\n' "$T" "$LD" > bin/ld; chmod +x bin/ld
cat > k.hip <<'E'
#include <hip/hip_runtime.h>
extern "C" __global__ void kern(float *p) { p[threadIdx.x] = sinf(p[threadIdx.x]); }
extern "C" void launch(float *p) { kern<<<1, 64>>>(p); }
extern "C" int probe() { return 42; }
E
hipcc --offload-arch=gfx90a -fgpu-rdc -fPIC -O1 -c k.hip -o k.o
step "device and host link through hipcc"
hipcc --offload-arch=gfx90a -fgpu-rdc --hip-link -B"$T/bin" --ld-path="$T/bin/ld" -shared k.o -o lib.so || fail "link failed"
[ -e device.log ] && [ -e host.log ] || fail "another linker ran"
step "loading the library"
has 'NEEDED.*libamdhip64' "$(llvm-readelf -d lib.so)"; prints 42 ./load ./lib.so
step "unbundling the code object"
code_object lib.so gfx90a; has ' kern\.kd$' "$(llvm-nm -D lib.so.co)"
HELD="the library loads against the real runtime and holds its kernel"
