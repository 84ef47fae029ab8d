#!/usr/bin/env bash
# A shared library that is named again is read once, and links as before.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c a -fPIC <<<'int one(void) { return 1; } char large[20000] = {1};'
c main <<<'int one(void); int main(void) { printf("%d\n", one()); }'
c idle <<<'int main(void) { puts("idle"); }'
library named a.o -Wl,-soname,libnamed.so; ln libnamed.so libalias.so
step "under two names"; runs 1 main.o -lnamed -lalias -lnamed; prints "libnamed.so libc.so.6" needed app
step "a later mention that is not --as-needed"
runs idle idle.o -Wl,--as-needed -lnamed -Wl,--no-as-needed -lalias; prints "libnamed.so libc.so.6" needed app
step "without a soname, each name is a library of its own"; library bare a.o; ln libbare.so libother.so
runs 1 main.o -lbare -lother; prints "libbare.so libother.so libc.so.6" needed app
glink main.o -lbare -lother -Wl,-y,one -o app > traced; has 'libother.so: shared definition of one' "$(cat traced)"
HELD="each soname is needed once, and a file without one counts under each name"
