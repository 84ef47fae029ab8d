#!/usr/bin/env bash
# An archive that is named many times is read twice at most, and links as before.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int a(void); int main(void) { printf("%d\n", a()); }'
c a <<<'int b(void); int a(void) { return b() + 1; }'; c b <<<'int c(void); int b(void) { return c() + 1; }'
c c <<<'int c(void) { return 1; }'; echo text > notes.txt
ar rc liba.a a.o c.o notes.txt; ar rc libb.a b.o
step "500 times"; for _ in {1..500}; do echo -la -lb; done > libraries
succeeds "${GCC[@]}" main.o @libraries -o app; prints 3 ./app
# Each reading of the archive warns of the member that is no object.
holds "$(grep -c notes.txt <<<"$ERR") <= 2"
step "the last place counts for --warn-backrefs"; ar d liba.a notes.txt
silent "${GCC[@]}" main.o -la -la -lb -la -Wl,--warn-backrefs
step "--whole-archive between them"; library all -la -Wl,--whole-archive -la -Wl,--no-whole-archive -la; same "$(exports liball.so)" "a c"
HELD="the members are found, and read at the first and the last place only"
