#!/usr/bin/env bash
# Tentative definitions merge, taking the largest size and alignment, and give way to real ones.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main -fcommon <<<'char pad; int v; int main(void) { printf("%d\n", v); }'
c large -fcommon <<<'int v[25];'; c aligned -fcommon <<<'int v __attribute__((aligned(4096)));'
c real <<<'int v = 7;'; c weak <<<'__attribute__((weak)) int v = 8;'; ar rc real.a real.o; ar rc large.a large.o
step "merging"; runs 0 main.o large.o aligned.o; has '000 100 OBJECT GLOBAL DEFAULT [0-9]+ v$' "$(symbols app)"; same "$(section_of app v)" .bss
step "a definition wins"; runs 7 main.o real.o large.o; runs 7 real.o main.o
step "a weak one does not"; runs 0 weak.o main.o; runs 0 main.o weak.o
step "nor one in a library, but its size counts"; c wide <<<'int v[50] = {9};'; library wide wide.o
runs 0 main.o -lwide; has ' 200 OBJECT GLOBAL DEFAULT [0-9]+ v$' "$(dynamic_symbols app)"
step "archives"; runs 0 main.o real.a; runs 7 main.o real.a -Wl,--fortran-common
runs 0 main.o large.a -Wl,--fortran-common; has ' 4 OBJECT .* v$' "$(symbols app)"
c user <<<'extern int v; int main(void) { printf("%d\n", v); }'; runs 0 user.o large.a
step "--warn-common"; warns 'multiple common of v' "${GCC[@]}" main.o large.o -Wl,--warn-common
warns 'common v is overridden' "${GCC[@]}" main.o real.o -Wl,--warn-common; silent "${GCC[@]}" main.o large.o
rejects 'multiple common' "${GCC[@]}" main.o large.o -Wl,--warn-common,--fatal-warnings
step "--gc-sections"; runs 0 main.o -Wl,--gc-sections; lacks ' pad$' "$(symbols app)"
step "-r keeps them common"; ld -r main.o large.o aligned.o -o all.o; has '^0+1000 100 OBJECT GLOBAL DEFAULT COM v$' "$(symbols all.o)"
runs 7 all.o real.o
step "exported from a library"; library common large.o; same "$(exports libcommon.so)" v; runs 0 user.o -lcommon
step "placed by a script"; echo 'SECTIONS { .commons : { *(COMMON) } } INSERT AFTER .bss;' > common.ld
runs 0 main.o -T common.ld; same "$(section_of app v)" .commons
HELD="commons merge, yield and warn as in lld"
