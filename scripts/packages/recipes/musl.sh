#!/usr/bin/env bash
# musl: a C library that is its own loader, with a dynamic list and an entry point.
. "$(dirname "$0")/../recipe.sh"
debian_source bookworm
# Its start-up code calls C from top-level assembly, which LTO cannot see. GNU ld fails on that too.
debian_flags optimize=-lto
prefix=$PWD/installed
make -C source -f debian/rules copy_fts
mkdir -p build
cd build
[ -e config.mak ] || ../source/configure --prefix="$prefix" --syslibdir="$prefix/lib" --enable-wrapper=gcc
make -j "$JOBS" install

# musl has no tests but Debian's, which builds and runs static and dynamic programs.
PATH=$prefix/bin:$PATH sh ../source/debian/tests/build
