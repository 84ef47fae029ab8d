#!/usr/bin/env bash
# UCX: modules, and hooks that find and patch the GOT of every loaded file.
. "$(dirname "$0")/../recipe.sh"
need libnuma-dev
debian_source bookworm
without_debug_information
debian_flags
configure --enable-{gtest,test-apps,mt} --disable-{backtrace-detail,logging,debug,assertions,params-check} \
  --without-{verbs,rdmacm,fuse3,java,go,rocm,cuda,knem,xpmem,bfd}
# The whole suite takes hours to compile, and opens every network interface. These parts depend on the linker.
parts=(common/gtest-{main,mem_buffer,test_helpers,test_watchdog,test}.o ucm/gtest-malloc_hook.o
  ucs/gtest-test_{class,debug,sys,type}.o)
make -C build -j "$JOBS" gtest_OBJECTS="${parts[*]}" CXXFLAGS="$CXXFLAGS -Wno-error=use-after-free"

export UCX_TLS=self,shm UCX_NET_DEVICES=lo
(cd build/test/gtest && ./gtest)
for name in test_{ucs_dlopen,ucp_dlopen,link_map,dlopen_cfg_print}; do
  "build/test/apps/$name"
done
