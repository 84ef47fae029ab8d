#!/usr/bin/env bash
# HIP 7 unpacks a compressed bundle with LLVM's unbundler, which refuses or misses the ids of old clangs.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
OLD_HOST=host-x86_64-unknown-linux GPU=amdgcn-amd-amdhsa
# unbundles FILE: LLVM's tool finds the code for gfx1100. Like the runtime, it also asks for an entry that is not there.
unbundles() {
  clang-offload-bundler -type=o -unbundle -allow-missing-bundles -input="$1" -output=found -output=none \
    -targets=hipv4-$GPU--gfx1100,hipv4-spirv64-amd-amdhsa--amdgcnspirv || fail "LLVM's unbundler refuses $1"
  cmp found code.co
}
step "an object of clang 15 runs on both runtimes"
three_units; gpuxx u2.hip u3.hip main.hip
clang++-15 -x hip -nogpuinc -nogpulib -include gpu.h -O2 -fPIC --offload-arch=gfx1100 -c u1.hip
has "$OLD_HOST\$" "$(fatbin u1.o u1.fat; py "print(*entries(Path('u1.fat').read_bytes()), sep='\n')")"
linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" -Wl,--offload-compress -o on6; prints "496 992 1488" on_gpu gfx1100 ./on6
linkxx main.o u1.o u2.o u3.o "${NEW_HIP_RT[@]}" -Wl,--offload-compress -o on7; prints "496 992 1488" on_new_gpu gfx1100 ./on7

code_object gfx1100 code.co
for id in hipv4-$GPU--gfx1100 hipv4-$GPU-gfx1100 hcc-$GPU--gfx1100; do
  step "$id, in a bundle that came plain or compressed"
  py "old = plain({'$OLD_HOST': b'', '$id': Path('code.co').read_bytes()})
Path('plain').write_bytes(old); Path('packed').write_bytes(with_zlib(old, 2))"
  embed plain plain.o; embed packed packed.o
  for words in "plain.o --offload-compress --offload-cache-dir=cache" "packed.o --offload-bundle-version=3" "packed.o --offload-strip-debug"; do
    read -ra words <<<"$words"; "$LD" -shared "${words[@]}" -o out.so; fatbin out.so out.fat; unbundles out.fat
  done
done
step "a plain bundle keeps its ids"
"$LD" -shared packed.o --no-offload-compress -o out.so
prints "$OLD_HOST hcc-$GPU--gfx1100" py "print(*entries(registered('out.so')[0]))"
step "as clang-offload-bundler"
ln -s "$LD" clang-offload-bundler; : > empty
./clang-offload-bundler -type=o -compress -targets=$OLD_HOST,hip-$GPU-gfx1100 -input=empty -input=code.co -output=tool.fat
unbundles tool.fat
HELD="old ids were respelled, and HIP 6.3 and 7.2 ran the result"
