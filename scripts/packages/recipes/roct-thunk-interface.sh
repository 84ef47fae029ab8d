#!/usr/bin/env bash
# ROCm's interface to the kernel driver: a version script and -z nodelete.
. "$(dirname "$0")/../recipe.sh"
need libdrm-dev libnuma-dev
[ -d source ] || upstream_source trixie "$PACKAGE" "$PWD/source"
debian_flags
with_cmake source -DBUILD_SHARED_LIBS=ON -DCMAKE_INSTALL_PREFIX="$ROCM" -DCMAKE_INSTALL_LIBDIR=lib
cmake --install build

# Its other tests, kfdtest and rdma, exercise the hardware.
cc -I "$ROCM/include/hsakmt" source/tests/reopen/kmtreopen.c -o kmtreopen
on_simulated_gpu ./kmtreopen
