#!/usr/bin/env bash
# No program sees a stale copy of a library's protected data.
# Differs from lld: it drops the note by which the loader refuses a copy.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c lib -fPIC -mno-direct-extern-access <<<'__attribute__((visibility("protected"))) int level = 1; void up(void) { level++; }'
MAIN='extern int level; void up(void); int main(void) { up(); printf("%d\n", level); }'
c indirect -mno-direct-extern-access <<<"$MAIN"
c direct <<<"$MAIN"
step "the library keeps the note, also through -r"
ld -r lib.o -o partial.o; library level partial.o; has 'indirect external access' "$(notes liblevel.so)"
library bare lib.o -z noindirect-extern-access; lacks 'indirect external access' "$(notes libbare.so)"
step "indirect access"; runs 2 indirect.o -llevel
step "a copy"; rejects level "${GCC[@]}" direct.o -llevel -o app
HELD="a copy is refused at link time, and the library lets the loader refuse one too"
