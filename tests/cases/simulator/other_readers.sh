#!/usr/bin/env bash
# Debian's HIP 5.2 and AMD's code object manager read what we link and bundle, as HIP 6.3.3 does.
. "$(dirname "$0")/../parts/prelude.sh"
use sim
echo 'extern "C" __global__ void fill(int *p) { p[TID] = 1; }' > lib.hip
TARGETS=(-nogpulib --offload-arch=gfx900,gfx90a); gpuxx -fgpu-rdc -mcode-object-version=4 lib.hip
linkxx -shared lib.o -lamdhip64 -o libk.so
step "HIP 5.2"; has libamdhip64.so.5 "$(llvm-readelf -d libk.so)"
HIP_ENABLE_DEFERRED_LOADING=0 on_old_gpu gfx900 python3 -c 'import ctypes; ctypes.CDLL("./libk.so")' || fail "does not load"
step "comgr"; fatbin libk.so bundle
has 'gfx90a fill.kd$' "$(python3 "$SIM/comgr_read.py" "$HIP_PREFIX/lib/libamd_comgr.so" bundle gfx900 gfx90a)"
HELD="the older runtime loads the library, and comgr finds its kernel"
