#!/usr/bin/env bash
# Builds packages from Debian's sources, unmodified, with offld as their linker, and runs their own tests.
# Usage: build-packages.sh [PACKAGE...]     OFFLD names an offld to use instead of building one
. "$(dirname "$0")/common.sh"
[ $# != 0 ] || set -- ninja-build libxkbcommon xz-utils
need bison build-essential cmake dpkg-dev libxml2-dev meson ninja-build pkgconf xkb-data
build_offld
out=$TARGET_DIR/packages jobs=$(nproc)
"$OFFLD" shims "$out/shims"
# Not -B in LDFLAGS, which libtool drops when it links a library.
export DEB_BUILD_MAINT_OPTIONS=hardening=+all COMPILER_PATH=$out/shims

# C++, with GCC's LTO.
with_cmake() {
  cmake -S source -B build -G Ninja -DCMAKE_BUILD_TYPE=Release
  cmake --build build
  ctest --test-dir build --output-on-failure --no-tests=error
  linked_by_offld build/ninja
}

# A version script, and tests against shared and static builds.
with_meson() {
  meson setup build source -Denable-{docs,wayland,x11}=false
  meson compile -C build
  meson test -C build --print-errorlogs --timeout-multiplier 4
  linked_by_offld build/libxkbcommon.so
}

# libtool, a version script and .symver.
with_autotools() {
  mkdir build
  (cd build && ../source/configure --disable-nls && make -j "$jobs" && make -j "$jobs" check)
  linked_by_offld build/src/liblzma/.libs/liblzma.so
}

for package; do
  case $package in
    ninja-build) system=cmake ;;
    libxkbcommon) system=meson ;;
    xz-utils) system=autotools ;;
    *) die "the packages are ninja-build, libxkbcommon and xz-utils" ;;
  esac
  say "$package, with $system"
  rm -rf "${out:?}/$package"
  upstream_source bookworm "$package" "$out/$package/source"
  cd "$out/$package"
  eval "$(dpkg-buildflags --export=sh)"
  "with_$system"
done
say "built and tested: $*"
