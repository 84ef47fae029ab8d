#!/usr/bin/env bash
# Makes the OpenMP runtimes that Debian 12 lacks, or cannot install side by side, in $OPENMP/RELEASE/lib. Safe to repeat.
. "$(dirname "$0")/common.sh"

# LLVM 19 comes with its device runtime, but conflicts with LLVM 22's packages.
unpack_19() {
  local deb
  apt-get -qq -o "APT::Sandbox::User=$(id -un)" download libomp-19-dev libomp5-19
  for deb in *.deb; do dpkg-deb -x "$deb" .; done
  mv usr/lib/llvm-19/lib lib
  # A process must find one copy of the library under all its names.
  ln -sf libomp.so.5 lib/libomp-19.so.5
  rm -r usr ./*.deb lib/libomptarget-*.bc
}

# No Debian suite packages the device runtime of LLVM 22.
build_22() {
  local compile=(clang++ --target=amdgcn-amd-amdhsa -nogpulib -flto) PATH=$LLVM_BIN:$PATH
  download_source sid llvm-toolchain-22 "$PWD/source"
  tar -xf source/llvm-toolchain-22_*.orig.tar.xz -C source --strip-components=1 --wildcards \
    '*/openmp/device' '*/offload/include' '*/libc/'{shared,hdr,include,src/__support}
  "${compile[@]}" -c -O3 -std=c++17 -nostdlibinc -fno-rtti -fno-exceptions -fconvergent-functions -fvisibility=hidden \
    -w -DSHARED_SCRATCHPAD_SIZE=512 -Xclang -mcode-object-version=none -mllvm -vectorize-slp=false \
    -Isource/openmp/device/include -Isource/offload/include -Isource/libc source/openmp/device/src/*.cpp
  "${compile[@]}" -r -nostdlib -Wl,--lto-emit-llvm ./*.o -o runtime.bc
  mkdir -p lib/amdgcn-amd-amdhsa
  llvm-ar rcs lib/amdgcn-amd-amdhsa/libompdevice.a runtime.bc
  rm -r source runtime.bc ./*.o
}

for recipe in unpack_19 build_22; do
  folder=$OPENMP/${recipe#*_}
  if [ -e "$folder/ready" ]; then continue; fi
  say "making OpenMP's runtimes in $folder"
  rm -rf "$folder"
  mkdir -p "$folder"
  cd "$folder"
  $recipe
  touch ready
done
