#!/usr/bin/env bash
# A C program that was written or built for an earlier release still compiles, links and runs.
. "$(dirname "$0")/../parts/prelude.sh"
use device
library=$(dirname "$LD")/examples/liboffld.so
[ -e "$library" ] || fail "no liboffld.so beside the linker: run cargo build --bins --examples"
echo 'KERNEL k(int *p) { p[TID] = 1; }' > kernel.hip
device native kernel

step "the soname"
has 'soname: \[liboffld\.so\.0\]' "$(llvm-readelf -d "$library")"
step "the header's names, types and layout, and the library's symbols"
clang -std=gnu23 -Wall -Werror --embed-dir="$T" -I"$ROOT/crates/amdgpu/include" "$ROOT/tests/api/uses.c" "$library" -o uses
step "a link with the first release's options"
ln -s "$library" liboffld.so.0
LD_LIBRARY_PATH=$T ./uses || fail "status $?"
HELD="every released name keeps its type, value and place"
