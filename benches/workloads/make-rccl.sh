#!/usr/bin/env bash
# RCCL in its BUILD_ALLREDUCE_ONLY configuration: clang 22, HIP 7.2, -fgpu-rdc, the old driver and two targets.
# Makes OUT/rccl, which holds the objects; link.sh, RCCL's link line, which takes further arguments; librccl.so, the
# result of LLVM's tools; and loader, which opens the library that it is given. The source stays in OUT/rccl-build.
# It takes 14 CPU minutes, 10 of them for all_reduce.cu.
# Usage: make-rccl.sh OUT
. "$(dirname "$0")/../../scripts/common.sh"
out=$(realpath -m "$1") work=$out/rccl-build
need clang-22 clang-tools-22 lld-22 librocm-smi-dev
[ -e "$ROCM7/lib" ] || die "no HIP 7.2 in $ROCM7: run scripts/setup.sh"
[ -f "$work/CMakeLists.txt" ] || upstream_source sid rccl "$work"
read -ra rocm <<< "$ROCM7_FLAGS"
hip=(clang++-22 "${rocm[@]}" -fgpu-rdc --no-offload-new-driver --offload-arch=gfx90a --offload-arch=gfx1100 -O3)

cd "$work"
# HIP 6 dropped these two fields.
sed -i 's/attr\.memoryType/attr.type/' src/misc/argcheck.cc
sed -i 's/devProp\.gcnArch;/devProp.major * 100 + devProp.minor * 10 + strtol(devProp.gcnArchName + 3, 0, 16) % 16;/' \
  src/graph/xml.cc

# The files that RCCL's CMake generates.
mkdir -p include/rccl
version() { sed -n "s/^NCCL_$1 *:= *//p" makefiles/version.mk; }
code=$(($(version MAJOR) * 10000 + $(version MINOR) * 100 + $(version PATCH)))
sed "s/\${NCCL_VERSION}/$code/" src/nccl.h.in > include/rccl/rccl.h
for part in MAJOR MINOR PATCH SUFFIX; do sed -i "s/\${NCCL_$part}/$(version $part)/" include/rccl/rccl.h; done
cp include/rccl/{rccl,nccl}.h
echo 'const char *rcclGitHash = "Unknown ";' > src/git_version.cc

# Its sources, order and flags. Host files are compiled as HIP too, so every object has device code.
mapfile -t host < <(sed -n '/^set(CC_SOURCES/,/)/s|^ *src/\([^ ]*\.cc\).*|\1|p' CMakeLists.txt | awk '!seen[$0]++')
sources=(collectives/device/{all_reduce,sendrecv,functions}.cu "${host[@]}" git_version.cc)
objects=("${sources[@]//\//-}")
objects=("${objects[@]/%.c[cu]/.o}")
mkdir -p "$out/rccl"
for i in "${!sources[@]}"; do printf '%s\0' "src/${sources[i]}" -o "$out/rccl/${objects[i]}"; done |
  xargs -0 -n3 -P2 "${hip[@]}" -std=c++14 -w -fPIC -fvisibility=hidden -DNDEBUG -DBUILD_ALLREDUCE_ONLY \
    -DENABLE_COLLTRACE -Iinclude{,/rccl} -Isrc{,/include,/collectives,/collectives/device} -x hip -c

cd "$out/rccl"
# Without -L, clang finds the system's older HIP before that of --rocm-path.
cat > link.sh << END
#!/bin/bash
objects=(${objects[*]})
exec ${hip[*]@Q} --hip-link -shared -Wl,-soname,librccl.so.1 \\
  "\${objects[@]/#/\$(dirname "\$0")/}" -L${ROCM7@Q}/lib -ldl -lrocm_smi64 "\$@"
END
chmod +x link.sh
./link.sh -o librccl.so

clang-22 -xc - -o loader << 'END'
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  if (argc == 2 && dlopen(argv[1], RTLD_NOW)) return 0;
  fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "usage: loader LIBRARY");
  return 1;
}
END
