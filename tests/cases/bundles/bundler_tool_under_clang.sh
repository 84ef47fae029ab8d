#!/usr/bin/env bash
# Each clang's old driver compiles and links with offld as its bundler, and mixes the results with its own tool's.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc
mkdir shims; ln -s "$(command -v ld.lld)" shims/lld
printf '#!/bin/bash\necho "$*" >> %q/calls\nexec -a clang-offload-bundler %q "$@"\n' "$T" "$LD" > shims/clang-offload-bundler
chmod +x shims/clang-offload-bundler
for compiler in clang-15 clang-22 "$CLANG23"; do
  step "$compiler"; rm -f calls libdev.a
  driver=("$compiler" --driver-mode=g++ --no-offload-new-driver -nogpulib --offload-arch=gfx900 --offload-arch=gfx90a:xnack-)
  compile() { "${driver[@]}" -x hip -nogpuinc -include hip.h -O1 -fPIC "$@"; }
  # There is no lld 23 to read LLVM 23's bitcode, so that compiler only compiles.
  compile -Bshims -fgpu-rdc -c dev.hip; ar rc libdev.a dev.o
  has gfx90a:xnack- "$("$LD" inspect dev.o)"
  compile -Bshims -E main.hip -o main.hipi; has 'START__ hip-amdgcn' "$(cat main.hipi)"
  [ "$compiler" != "$CLANG23" ] || continue
  compile -fgpu-rdc -c main.hip
  "${driver[@]}" -Bshims -fgpu-rdc --hip-link -no-hip-rt main.o -L. -ldev "${RT[@]}" -o program
  prints $'kmain\nklib' ./program; has 'type=a' "$(cat calls)"; has hipv4 "$(cat calls)"
  has 'gfx90a:xnack- +2 ' "$("$LD" inspect kmain.bundle)"
  "${driver[@]}" -fgpu-rdc --hip-link -no-hip-rt main.o dev.o "${RT[@]}" -o program; prints $'kmain\nklib' ./program
done
HELD="clang 15, 22 and 23 work with offld as their bundler"
