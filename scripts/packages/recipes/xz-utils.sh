#!/usr/bin/env bash
# xz: libtool, a version script, and several versions of one function.
. "$(dirname "$0")/../recipe.sh"
need autopoint
debian_source bookworm
debian_flags
compare_program xz
with_autotools --disable-{nls,doc}
