#!/usr/bin/env bash
# Kernels compiled by clang stay registered through --gc-sections and a version script, with plain and
# zstd bundles side by side, and kernels with identical bodies keep distinct host handles.
. "$(dirname "$0")/../parts/prelude.sh"
use hip loader
for n in a b c; do
  echo "extern \"C\" __global__ void k$n(int *p) { *p = 1; } void run_$n() { k$n<<<1, 1>>>(0); }" > $n.hip
done
F=(-ffunction-sections -fdata-sections)
hipc "${F[@]}" a.hip; hipc "${F[@]}" --offload-compress b.hip
COMPRESSED_BUNDLE_FORMAT_VERSION=2 hipc "${F[@]}" --offload-compress c.hip
echo 'void run_a(), run_b(), run_c(); extern "C" int probe() { run_a(); run_b(); run_c(); return 0; }' > api.cpp
clang++ -fPIC -c api.cpp; llvm-ar rc libk.a b.o c.o
echo '{ global: probe; local: *; };' > api.map
step "linking with --gc-sections"
link -shared api.o a.o libk.a "${RT[@]}" -Wl,--gc-sections,--version-script=api.map,-z,defs -o lib.so
step "launching each kernel"
prints $'ka\nkb\nkc\n0' ./load ./lib.so
step "unbundling what the runtime was given"
bundled ka; bundled kb; bundled kc
HELD="three kernels registered; plain, version 2 and version 3 compressed bundles unpack for both targets"
