#!/usr/bin/env bash
# libxcrypt: glibc's old versions through .symver, and tests that read the symbol table.
. "$(dirname "$0")/../recipe.sh"
debian_source bookworm
debian_flags
# The tests of the other hashes are slow on purpose.
with_autotools --disable-werror --enable-hashes=glibc --enable-obsolete-api=glibc
