#!/usr/bin/env bash
# The HIP runtime and hiprtc: C++, version scripts with C++ names, and a static library of bytecode.
. "$(dirname "$0")/../recipe.sh"
need clang-19 libgl-dev libnuma-dev llvm-19 mesa-common-dev
debian_source trixie
without_debug_information
debian_flags
# The options are Debian's, less OpenCL, the precompiled header and a slow search for tests. Debian 12's comgr is too old.
with_cmake source -DCLR_BUILD_HIP=ON -DHIP_PLATFORM=amd -DUSE_PROF_API=OFF -D__HIP_ENABLE_PCH=OFF \
  -DHIP_CATCH_TEST=1 -DFILE_REORG_BACKWARD_COMPATIBILITY=OFF \
  -DHIP_COMMON_DIR="$PWD/source/hip" -DHIPCC_BIN_DIR="$PWD/source/hipcc/bin" \
  -DCMAKE_INSTALL_PREFIX="$ROCM" -DCMAKE_INSTALL_LIBDIR=lib -DROCM_PATH="$ROCM" \
  -Damd_comgr_DIR="$HIP_PREFIX/lib/cmake/amd_comgr" -D{LLVM,Clang}_DIR="$ROOT/scripts/packages/llvm"
cmake --install build

export CPATH=$ROCM/include LIBRARY_PATH=$ROCM/lib LD_LIBRARY_PATH=$ROCM/lib
# Debian's tests only build these two programs.
for compiler in gcc g++; do
  mkdir -p "test-$compiler"
  AUTOPKGTEST_TMP=$PWD/test-$compiler sh "source/debian/tests/$compiler"
  on_simulated_gpu "test-$compiler/main"
done

hip() { clang++-19 -x hip -O2 --offload-arch=gfx1100 -mcode-object-version=4 --rocm-path="$ROCM" -nogpulib "$@"; }

# A few of AMD's tests. Most have kernels that the simulator is too slow for.
tests=source/hip/tests/src
hip -c "$tests/test_common.cpp"
for name in error/hipPeekAtLastError device/hip{ChooseDevice,SetGetDevice}; do
  hip -I "$tests" "$tests/runtimeApi/$name.cpp" -x none test_common.o -lamdhip64 -o "${name#*/}"
done
on_simulated_gpu ./hipPeekAtLastError
on_simulated_gpu ./hipChooseDevice
on_simulated_gpu ./hipSetGetDevice --tests 1
on_simulated_gpu ./hipSetGetDevice --tests 2

# A kernel runs on the three rebuilt libraries.
cat > squares.hip << 'HIP'
#include <hip/hip_runtime.h>
__global__ void square(int *out) {
  int i = __builtin_amdgcn_workitem_id_x();
  out[i] = i * i;
}
int main() {
  int *device, out[32] = {};
  if (hipMalloc(&device, sizeof out)) return 2;
  square<<<1, 32>>>(device);
  return hipMemcpy(out, device, sizeof out, hipMemcpyDeviceToHost) || out[31] != 961;
}
HIP
hip squares.hip -lamdhip64 -o squares
[ "$(ldd squares | grep -cE "lib(amdhip64|hsa-runtime64|hsakmt).* => $ROCM/")" = 3 ] || die "other libraries are in use"
on_simulated_gpu ./squares
