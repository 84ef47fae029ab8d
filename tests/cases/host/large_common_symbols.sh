#!/usr/bin/env bash
# With the medium code model, a large common symbol goes beyond the small data.
. "$(dirname "$0")/../parts/prelude.sh"
use host
FLAGS=(-fcommon -mcmodel=medium -fno-pic)
c main "${FLAGS[@]}" <<<'double grid[300000000]; int steps; void bump(void);
int main(void) { grid[299999999] = 2; bump(); printf("%g %d\n", grid[299999999], steps); }'
c bump "${FLAGS[@]}" <<<'double grid[300000000]; int steps; void bump(void) { grid[299999999]++; steps++; }'
step "over 2 GiB"; runs "3 1" -no-pie main.o bump.o; same "$(section_of app grid)" .lbss
step "a script calls it LARGE_COMMON"; echo 'SECTIONS { .far : { *(LARGE_COMMON) } } INSERT AFTER .bss;' > far.ld
runs "3 1" -no-pie main.o bump.o -T far.ld; same "$(section_of app grid)" .far
step "one that another file takes for small stays near"
c wide "${FLAGS[@]}" <<<'int table[100000];'; c narrow -fcommon -fno-pic <<<'int table[1]; int first(void) { return table[0]; }'
runs "3 1" -no-pie main.o bump.o wide.o narrow.o; same "$(section_of app table)" .bss
step "-r"; ld -r bump.o wide.o narrow.o -o all.o; has 'LARGE_COM grid$' "$(symbols all.o)"; has ' COM table$' "$(symbols all.o)"
HELD="large commons are far, unless some code needs them near"
