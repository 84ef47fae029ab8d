# shellcheck shell=bash
# Sourced first by each recipe, which runs under `offld run` in a folder of its own.
. "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
PACKAGE=$(basename "$0" .sh)
JOBS=${JOBS:-$(nproc)}
# Where ROCm's libraries are installed for each other.
ROCM=${PACKAGES:?}/rocm
# The outputs that GNU ld links too.
export COMPARED='*.so?(.[0-9]*)'
# Some builds ask git for their version, and must not find this repository.
export GIT_CEILING_DIRECTORIES=$PACKAGES

# debian_source SUITE: unpacks the package in source/, with Debian's patches.
debian_source() {
  [ ! -d source ] || return 0
  download_source "$1" "$PACKAGE" "$PACKAGES/$1.apt"
  dpkg-source --no-copy --extract "$(printf '%s\n' "$PACKAGES/$1.apt/$PACKAGE"_*.dsc | sort -V | tail -n 1)" source
}

# debian_flags [OPTION...]: exports CFLAGS and its kin. An option is one of DEB_BUILD_MAINT_OPTIONS.
debian_flags() {
  eval "$(DEB_BUILD_MAINT_OPTIONS="hardening=+all optimize=+lto $*" dpkg-buildflags --export=sh)"
}

# For the large packages, where debug information costs minutes. Call it before debian_flags.
without_debug_information() { export DEB_CFLAGS_MAINT_STRIP=-g DEB_CXXFLAGS_MAINT_STRIP=-g; }

# compare_program NAME: GNU ld links that program too.
compare_program() { COMPARED="@($COMPARED|$1)"; }

# with_cmake FOLDER [OPTION...]: builds in build/. As under debhelper, the build type adds no flags.
with_cmake() {
  need cmake ninja-build
  if [ ! -e build/cmake_install.cmake ]; then
    CFLAGS="$CFLAGS $CPPFLAGS" CXXFLAGS="$CXXFLAGS $CPPFLAGS" cmake -S "$1" -B build -G "${GENERATOR:-Ninja}" \
      -DCMAKE_BUILD_TYPE=None -DFETCHCONTENT_FULLY_DISCONNECTED=ON "${@:2}"
  fi
  cmake --build build --parallel "$JOBS"
}

# configure [OPTION...]: prepares build/ with autotools. As under debhelper, their files are generated again.
configure() {
  [ ! -e build/Makefile ] || return 0
  need autoconf automake libtool
  autoreconf --force --install source
  mkdir -p build
  (cd build && ../source/configure --disable-dependency-tracking --disable-static "$@")
}

# with_autotools [OPTION...]: builds in build/, and runs the tests.
with_autotools() {
  configure "$@"
  make -C build -j "$JOBS"
  make -C build -j "$JOBS" check VERBOSE=1
}

# on_simulated_gpu COMMAND...: runs it with the ROCm libraries that were built here.
on_simulated_gpu() {
  LD_LIBRARY_PATH=$ROCM/lib:$HIP_PREFIX/lib timeout 600 python3 "$ROOT/tests/gpu-sim/fake_gpu.py" gfx1100 "$@"
}
