#!/usr/bin/env bash
# `offld shims` makes the links that compilers look for, and replaces no other program.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
echo 'int puts(const char *); int main(void) { puts("hello"); }' > main.c
step "making them twice"
"$LD" shims 'new/my shims'; "$LD" shims 'new/my shims'
prints "$(printf '%s\n' clang-linker-wrapper clang-offload-bundler ld ld.lld ld.offld lld)" ls -A 'new/my shims'
for compiler in gcc clang 'clang -fuse-ld=offld' 'gcc -fuse-ld=lld'; do
  step "$compiler"
  $compiler -B'new/my shims' main.c -o app; prints hello ./app; has offld "$(readelf -p .comment app)"
done
step "an input with the name of a tool"
clang -c -fPIC main.c -o run; 'new/my shims/ld' run -shared -o lib.so
step "a folder with another linker"
mkdir taken; ln -s "$(type -P ld.bfd)" taken/ld
refuses "$LD" shims taken; has 'taken/ld exists' "$ERR"; prints ld ls -A taken
step "wrong use"
status=0; "$LD" shims 2> /dev/null || status=$?; same $status 2
HELD="gcc and clang link through the shims"
