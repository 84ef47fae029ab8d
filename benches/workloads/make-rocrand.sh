#!/usr/bin/env bash
# Build rocRAND with its own CMake, hipcc and Debian's hardening flags.
# Makes OUT/rocrand-host and OUT/rocrand-device; the build tree stays in OUT/rocrand-build.
# Usage: make-rocrand.sh OUT
. "$(dirname "$0")/capture.sh"
out=$(realpath -m "$1") work=$out/rocrand-build
need hipcc libamdhip64-dev rocm-device-libs rocm-cmake cmake ninja-build dpkg-dev lld-22
[ -f "$work/src/CMakeLists.txt" ] || upstream_source trixie rocrand "$work/src"

cd "$work"
# clang-15 crashes on the stack protector in device code, and device debug info is slow to make.
export DEB_BUILD_MAINT_OPTIONS=hardening=+all DEB_CXXFLAGS_MAINT_STRIP='-g -fstack-protector-strong'
export DEB_CXXFLAGS_MAINT_APPEND='-Xarch_host -g -Xarch_host -fstack-protector-strong'
CXX=hipcc cmake -S src -B obj -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_REQUIRE_FIND_PACKAGE_ROCM=ON \
  -DCMAKE_CXX_FLAGS="$(dpkg-buildflags --get CXXFLAGS) $(dpkg-buildflags --get CPPFLAGS)" \
  -DCMAKE_SHARED_LINKER_FLAGS="$(dpkg-buildflags --get LDFLAGS)" \
  -DAMDGPU_TARGETS='gfx900;gfx906;gfx1030' -DBUILD_HIPRAND=OFF -DBUILD_FILE_REORG_BACKWARD_COMPATIBILITY=OFF

# The compile runs one device link per architecture; the last one is what stays in the archive.
cd obj
LLD_REPRODUCE=$work/device.tar ninja library/CMakeFiles/rocrand.dir/src/rocrand.cpp.o
unpack "$work/device.tar" "$out/rocrand-device"
ninja -j2 rocrand
link=$(ninja -t commands rocrand | grep -o '[^ ]*hipcc [^&]* -shared [^&]*')
eval capture '"$out/rocrand-host"' "$link"
