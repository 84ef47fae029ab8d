#!/usr/bin/env bash
# Under `offld run`, whoever else reads a file of the old driver's link gets a real one.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload flows
TARGETS=("${GPU[@]}" --no-offload-new-driver)
hipc "${OLD[@]}" main.hip dev.hip
works() { prints $'kmain\nklib' "$1"; bundled kmain; }
by_lld() { clang++ --ld-path="$LLVM_BIN/ld.lld" "$@" "${RT[@]}" -o app; works ./app; }

step "another host linker, by its path"
hip_link main.o dev.o --ld-path=/usr/bin/ld.bfd "${RT[@]}" -o app; works ./app
step "another host linker, in a -B folder"
mkdir linker; ln -s /usr/bin/ld.bfd linker/ld
hip_link main.o dev.o -Blinker "${RT[@]}" -o app; works ./app; lacks offld "$(readelf -p .comment app)"
step "another host linker, named through a pipe"
hip_link main.o dev.o @<(echo --ld-path=/usr/bin/ld.bfd) "${RT[@]}" -o app; works ./app
step "another bundler"
mkdir bundler; ln -s "$LLVM_BIN/clang-offload-bundler" bundler
hip_link main.o dev.o -Bbundler "${RT[@]}" -o app; works ./app
step "--emit-static-lib"
hip_link main.o dev.o --emit-static-lib -o liball.a; by_lld liball.a
step "-r"
hip_link main.o dev.o -r -o all.o; by_lld all.o
step "-r with clang 15, whose bundles all have one name"
for file in one two; do
  echo "extern \"C\" __global__ void $file() {} void run_$file() { $file<<<1, 1>>>(); }" > $file.hip
  HIPCXX=clang-15 hipc "${OLD[@]}" $file.hip; HIPCXX=clang-15 hip_link $file.o -r -nostdlib -o $file.r.o
done
echo 'void run_one(), run_two(); int main() { run_one(); run_two(); }' > both.cc
clang++ --ld-path="$LLVM_BIN/ld.lld" both.cc one.r.o two.r.o "${RT[@]}" -o app
prints $'one\ntwo' ./app; bundled one; bundled two
step "--cuda-device-only"
hip_link main.o dev.o --cuda-device-only -o kmain.bundle; bundled kmain
step "-save-temps"
mkdir kept; (cd kept; hip_link ../main.o ../dev.o -save-temps "${RT[@]}" -o ../app); works ./app
has ' kmain\.kd' "$(llvm-nm -D kept/*out-hip-*gfx90a)"
cp kept/*.hipfb kmain.bundle; bundled kmain

step "a reproducer outlives clang's temporary files"
hip_link main.o dev.o -Wl,--reproduce=case.tar "${RT[@]}" -o app
tar xf case.tar; (cd case; "$LD" @response.txt -o ../again); works ./again

step "a script that runs lld, and has -fgpu-rdc among its own arguments"
hipc "${OLD[@]}" --cuda-device-only --no-gpu-bundle-output --no-offload-arch=gfx1100 dev.hip -o dev.bc
echo 'echo ran >> runs; lld -flavor gnu -m elf64_amdgpu -shared -plugin-opt=mcpu=gfx90a dev.bc -o dev.co; true' > build.sh
in_build bash build.sh -fgpu-rdc; has ' klib\.kd' "$(llvm-nm -D dev.co)"; same "$(cat runs)" ran

step "OFFLD_FLAGS compresses the bundles that meet no host link"
export OFFLD_FLAGS=--offload-compress
hip_link main.o dev.o --emit-static-lib -o libsmall.a; by_lld libsmall.a; has CCOB "$(strings libsmall.a)"
in_build clang++ -x hip -nogpuinc -include hip.h "${TARGETS[@]}" --cuda-device-only dev.hip -o klib.bundle
same "$(head -c 4 klib.bundle)" CCOB; bundled klib
HELD="other linkers, archives, bundles, kept files and scripts all got real code"
