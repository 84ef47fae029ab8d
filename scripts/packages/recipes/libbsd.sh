#!/usr/bin/env bash
# libbsd: .symver, warnings in sections, and a linker script that is installed as the library.
. "$(dirname "$0")/../recipe.sh"
need libmd-dev
debian_source bookworm
debian_flags
with_autotools --prefix="$PWD/installed"

# The script brings in libmd for a program that needs it.
make -C build install
cc -x c - -L installed/lib -lbsd -o uses_md5 <<< 'char *MD5Data(); int main() { return *MD5Data("", 0L, 0L) != 100; }'
LD_LIBRARY_PATH=installed/lib ./uses_md5
