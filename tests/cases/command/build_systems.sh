#!/usr/bin/env bash
# Build systems take offld for a GNU-compatible linker.
. "$(dirname "$0")/../parts/prelude.sh"
export XDG_CACHE_HOME=$T/cache
"$LD" shims shims
step "the answers"
for option in -v -V --version; do has '^offld .*LLD.*compatible with GNU linkers' "$(shims/ld $option)"; done
has '^offld ' "$(gcc -Bshims -Wl,--version 2> /dev/null)"
has ': supported targets:.* elf' "$(shims/ld --help)"
# With a version like these, libtool stops using version scripts.
has elf64_amdgpu "$(shims/ld -V)"; lacks elf64_amdgpu "$(shims/ld -v)"
has "unknown -flavor value: darwin" "$(shims/ld -flavor darwin 2>&1 || true)"
lacks ' [01]\.| 2\.([0-9]|10|11)\.' "$(shims/ld -v)"

mkdir source
echo 'int answer(void) { return 42; }' > source/lib.c
echo 'int answer(void), printf(const char *, ...); int main(void) { printf("%d\n", answer()); }' > source/main.c
cat > source/CMakeLists.txt <<'L'
cmake_minimum_required(VERSION 3.20)
project(p C)
add_library(answer SHARED lib.c)
add_executable(app main.c)
target_link_libraries(app answer)
L
echo "project('p', 'c')
executable('app', 'main.c', link_with: shared_library('answer', 'lib.c'))" > source/meson.build

step CMake
"$LD" run -- cmake -S source -B cmake -G Ninja > log; "$LD" run -- ninja -C cmake > log
prints 42 cmake/app; has offld "$(readelf -p .comment cmake/libanswer.so)"
step Meson
has 'C linker for the host machine: .* ld\.lld' "$("$LD" run -- meson setup meson source)"; "$LD" run -- ninja -C meson > log
prints 42 meson/app; has offld "$(readelf -p .comment meson/libanswer.so)"
HELD="the version and help are what build systems look for; CMake and Meson projects build and run"
