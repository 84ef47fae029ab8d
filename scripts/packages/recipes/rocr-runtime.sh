#!/usr/bin/env bash
# ROCr: C++, a version script, a linker script among the inputs, and GPU code that offld links too.
. "$(dirname "$0")/../recipe.sh"
need clang-19 libdrm-dev libelf-dev llvm-19 xxd
debian_source trixie
without_debug_information
debian_flags
with_cmake source/src -DIMAGE_SUPPORT=OFF -DCMAKE_INSTALL_PREFIX="$ROCM" -DCMAKE_INSTALL_LIBDIR=lib \
  -D{LLVM,Clang}_DIR="$ROOT/scripts/packages/llvm"
cmake --install build

# This release has no tests. The program calls a name that the linker script defines, and lists the devices.
# The tests of rocm-hipamd run on this library too.
cc -x c - -I "$ROCM/include" -L "$ROCM/lib" -Wl,-rpath-link,"$ROCM/lib" -lhsa-runtime64 -o agents << 'C'
#include <hsa/hsa.h>
#include <stdio.h>
static hsa_status_t print_name(hsa_agent_t agent, void *unused) {
  char name[64];
  return hsa_agent_get_info(agent, HSA_AGENT_INFO_NAME, name) || puts(name) < 0;
}
int main(void) {
  hsa_signal_t signal;
  if (hsa_init() || hsa_signal_create(40, 0, 0, &signal)) return 2;
  hsa_signal_add_release(signal, 2);
  return hsa_signal_load_acquire(signal) != 42 || hsa_iterate_agents(print_name, 0);
}
C
on_simulated_gpu ./agents | grep -x gfx1100
