#!/usr/bin/env bash
# Installs what is needed, builds offld, links the HIP library in examples/polynomial and runs it. No GPU is needed.
# The build is not optimized, so do not time it.
# Usage: demo.sh [OUT]     OFFLD names an offld to use instead of building one
. "$(dirname "$0")/common.sh"
[ -n "${OFFLD:-}" ] || "$ROOT/scripts/setup.sh" demo
build_offld_with quick
out=${1:-$TARGET_DIR/demo} example=$ROOT/examples/polynomial
mkdir -p "$out"
cd "$out"
show() { echo "\$ $*"; "$@"; }

say "compiling for three GPUs"
show clang++-22 -c -O2 -fPIC -fgpu-rdc --offload-arch=gfx900,gfx90a,gfx1100 -mcode-object-version=5 \
  -nogpulib -nogpuinc -D__HIP_PLATFORM_AMD__ "$example"/{polynomial,horner}.hip

say "linking host and device code, and compressing, in one offld process"
show clang++-22 --ld-path="$OFFLD" -shared polynomial.o horner.o -L"$HIP_PREFIX/lib" -lamdhip64 \
  -Wl,--offload-compress,--gc-sections -o libpolynomial.so
show clang++-22 --ld-path="$OFFLD" "$example/main.cpp" -L. -lpolynomial -Wl,-rpath,'$ORIGIN' -o main

say "what is inside"
show "$OFFLD" inspect libpolynomial.so

say "running it on AMD's HIP runtime, over a simulated gfx1100"
LD_LIBRARY_PATH=$HIP_PREFIX/lib AMD_COMGR_CACHE=0 python3 "$ROOT/tests/gpu-sim/fake_gpu.py" gfx1100 ./main
