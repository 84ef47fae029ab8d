#!/usr/bin/env bash
# Shrunk objects and archives link with any linker, to the same kernels.
. "$(dirname "$0")/../parts/prelude.sh"
use hip bundles shrink
three_objects

step "an object with several bundles"
ld -r u1.o u2.o u3.o -o all.o
shrink all.o -o small.o --offload-arch=gfx1100
shorter small.o all.o
for linker in bfd lld; do
  clang++ -fuse-ld=$linker main.o small.o "${RT[@]}" -o app
  launches v2 gfx1100 ./app
done

step "an archive keeps its members, their dates and its index"
echo odd > note.txt; printf x >> note.txt; mv u2.o a_member_with_a_long_name.o
ar rcsU whole.a note.txt u1.o a_member_with_a_long_name.o u3.o
shrink whole.a -o small.a --offload-strip-debug
shorter small.a whole.a
members() { ar tv "$1" | awk '{ $3 = ""; print }'; }
same "$(members small.a)" "$(members whole.a)"
same "$(ar p small.a note.txt)" "$(cat note.txt)"
clang++ -fuse-ld=bfd main.o small.a "${RT[@]}" -o app
launches v2 gfx1100,gfx90a ./app
cp small.a once.a; shrink --in-place small.a --offload-strip-debug; cmp small.a once.a

step "what is left"
hipc -fgpu-rdc u1.hip -o rdc.o; cp rdc.o old.o
shrink --in-place rdc.o; has 'not linked yet' "$ERR"; cmp rdc.o old.o
ar rcT thin.a u1.o
rejects 'thin archive' "$LD" shrink --in-place thin.a
HELD="they are shorter, and give the same kernels"
