#!/usr/bin/env bash
# A reproducer holds all that a link read, and gives the same output elsewhere.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
echo 'int puts(const char *); int main(void) { puts("hello"); }' > main.c; clang -c main.c
step "a program with the C library and its scripts"
LLD_REPRODUCE=whole.tar link main.o -o app
tar -xf whole.tar; has offld "$(cat whole/version.txt)"; cmp "whole$PWD/main.o" main.o
(cd whole; strace -f -qq -e trace=openat -o ../opened "$LD" @response.txt)
cmp whole/app app; lacks '"/[^"]*(crt1\.o|libc_nonshared\.a)"' "$(cat opened)"
step "a link that fails"
refuses "$LD" main.o --reproduce=failed.tar
has "failed$PWD/main.o" "$(tar -tf failed.tar)"
HELD="the unpacked reproducer links the same bytes from its own files, and a failed link leaves one too"
