#!/usr/bin/env bash
# The host's line sends away the device links that clang's old driver runs as steps of their own, or says that it cannot.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload flows distributor; one_target
TARGETS=("${GPU[@]}" --no-offload-new-driver)
hipc "${OLD[@]}" main.hip dev.hip
away=-Wl,--offload-distributor=$DISTRIBUTOR
hip_link -shared main.o dev.o -o local.so; code_object local.so gfx90a
was_sent() { prints 1 last_jobs 'len(jobs)'; rm jobs.log; code_object lib.so gfx90a; cmp local.so.co lib.so.co; }

step "the bundler step links"
silent hip_link -shared main.o dev.o "$away" -Wl,--reproduce=case.tar -o lib.so; was_sent
step "each lld step links, and the option's value is a word of its own"
mkdir bundler; ln -s "$LLVM_BIN/clang-offload-bundler" bundler
silent hip_link -shared main.o dev.o -Bbundler "-Wl,--offload-distributor,$DISTRIBUTOR" -o lib.so; was_sent
step "LLVM's lld links"
succeeds clang++ --hip-link -fgpu-rdc -no-hip-rt "${TARGETS[@]}" -shared main.o dev.o "--ld-path=$LD" "$away" \
  -Wl,--fatal-warnings -o lib.so
has 'offload-distributor sends nothing: an earlier step' "$ERR"; [ ! -e jobs.log ]
HELD="the bundler step and an lld step followed -Wl, and the host link told of LLVM's lld"
