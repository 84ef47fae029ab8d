#!/usr/bin/env bash
# The code objects that a link makes from -fgpu-rdc objects go to the archives too, beside finished ones.
. "$(dirname "$0")/../parts/prelude.sh"
use kpack
TARGETS=(-nogpulib --offload-arch=gfx1100)
three_units; gpuxx main.hip u2.hip
for driver in --no-offload-new-driver --offload-new-driver; do
  step "$driver"; gpuxx -fgpu-rdc $driver u1.hip u3.hip
  linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" -Wl,--offload-kpack-dir=k -o app
  has_no_device_code app; prints "app#0 app#1" table k/app_gfx1100.kpack "*table['toc']"
  prints "496 992 1488" with_reader gfx1100 ./app
done
step "clang's own link, with the options in the environment"
for driver in --no-offload-new-driver --offload-new-driver; do
  gpuxx -fgpu-rdc $driver u1.hip u3.hip
  OFFLD_FLAGS=--offload-kpack-dir=flags "$LD" run -- \
    clang++ --hip-link -no-hip-rt -fgpu-rdc $driver "${TARGETS[@]}" main.o u1.o u2.o u3.o "${HIP_RT[@]}" -o app
  has_no_device_code app; prints "496 992 1488" with_reader gfx1100 ./app
done
step "-r leaves the code for the final link"
warns 'belongs on the final link' "$LD" -r u1.o u2.o u3.o --offload-kpack-dir=none -o all.o; [ ! -e none ] || fail "-r wrote archives"
linkxx main.o all.o "${HIP_RT[@]}" -Wl,--offload-kpack-dir=k -o app
has_no_device_code app; prints "496 992 1488" with_reader gfx1100 ./app
HELD="kernels of both drivers run from the archives"
