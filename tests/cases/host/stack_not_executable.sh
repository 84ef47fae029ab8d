#!/usr/bin/env bash
# Fat binaries and headers embedded from assembly often lack .note.GNU-stack. That must not make the
# library ask for an executable stack, which glibc 2.41 and later refuse at dlopen.
. "$(dirname "$0")/../parts/prelude.sh"
use loader
printf '.section .hip_fatbin,"a"\n.globl blob\n.type blob,@object\nblob: .byte 42\n' > blob.s
echo 'extern const char blob[]; int probe(void) { return blob[0]; }' > lib.c
clang -fPIC -c blob.s lib.c
stack() { llvm-readelf -lW "$1" | awk '$1 == "GNU_STACK" { print $7 }'; }
step "an object without the stack note"
link -shared lib.o blob.o -o lib.so
same "$(stack lib.so)" RW; prints 42 ./load ./lib.so
step "-z execstack is still obeyed"
link -shared lib.o blob.o -Wl,-z,execstack -o x.so; same "$(stack x.so)" RWE
HELD="the stack is not executable unless asked for"
