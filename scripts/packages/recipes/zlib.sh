#!/usr/bin/env bash
# zlib: a configure script of its own, and a version script that leaves names without a version.
. "$(dirname "$0")/../recipe.sh"
debian_source bookworm
debian_flags
mkdir -p build
cd build
CFLAGS="$CFLAGS $CPPFLAGS" ../source/configure
make -j "$JOBS"
make test
