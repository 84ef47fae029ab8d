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
step "a file that the device links read"
use hip rdc; hipc -fgpu-rdc dev.hip; echo '{ global: klib*; local: *; };' > device.map
"$LD" -shared dev.o --offload-linker-arg=--version-script --offload-linker-arg=device.map --reproduce=device.tar -o lib.so
tar -xf device.tar; rm device.map; (cd device; "$LD" @response.txt); cmp device/lib.so lib.so
HELD="the unpacked reproducer links the same bytes from its own files, and a failed link leaves one too"
