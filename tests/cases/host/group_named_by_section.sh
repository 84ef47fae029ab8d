#!/usr/bin/env bash
# An assembler names a group by a section symbol, which has no name of its own, when the two names are equal.
# Differs from lld: it takes all such groups for one.
. "$(dirname "$0")/../parts/prelude.sh"
use host
for n in 1 2; do asm named$n <<<".section .text.n$n,\"axG\",@progbits,.text.n$n,comdat; n$n: ret"; done
step "a link"; ld start.o named1.o named2.o named1.o -o out; same "$(order out 'n[12]')" "n1 n2"
step "-r"; ld -r named1.o named2.o -o both.o; ld start.o named2.o both.o -o out; same "$(order out 'n[12]')" "n2 n1"
HELD="such groups are told apart by their sections' names"
