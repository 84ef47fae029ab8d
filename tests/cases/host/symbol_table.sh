#!/usr/bin/env bash
# What .symtab holds.
. "$(dirname "$0")/../parts/prelude.sh"
use host
asm unit -L <<<'.file "unit.c"; local: .Ltemporary: .globl global, hidden; .hidden hidden; .type global, @function; global: hidden: ret; .size global, 1
  .section .rodata.str1.1,"aMS",@progbits,1; .Lstring: .string "x"; .data; .quad .Lstring'
names() { ld start.o unit.o "$@" -o out; symbols out | awk 'NF == 7 { print $7 }' | sort | xargs; }
step "by default"; same "$(names)" ".Ltemporary _start global hidden local unit.c"
has ' 1 FUNC GLOBAL DEFAULT [0-9]+ global$' "$(symbols out)"; has 'FILE LOCAL DEFAULT ABS unit.c' "$(symbols out)"; lacks SECTION "$(symbols out)"
step "locals come first"; same "$(symbols out | cut -d' ' -f4 | uniq | xargs)" "LOCAL GLOBAL"
same "$(sections out | awk '$1 == ".symtab" { print $(NF - 1) }')" "$(symbols out | grep -c LOCAL)"
step "--discard-none"; has .Lstring "$(names --discard-none)"
step "-X"; same "$(names -X)" "_start global hidden local unit.c"
step "-x"; same "$(names -x)" "_start global hidden"
step "--retain-symbols-file"; echo global > keep; ld start.o unit.o --retain-symbols-file=keep -o out
same "$(symbols out | awk '$4 == "GLOBAL" { print $7 }')" global
step "imports"; c main <<<'int main(void) { puts("hi"); }'; runs hi main.o; has 'FUNC GLOBAL DEFAULT UND puts' "$(symbols app)"; lacks fopen "$(symbols app)"
step "odd names"; asm odd <<<".globl \"with space\", \"caf$(printf '\351')\", $(printf 'x%.0s' {1..5000}); \"with space\": \"caf$(printf '\351')\": $(printf 'x%.0s' {1..5000}): ret"
ld -shared odd.o -o out; same "$(nm -D out | wc -l)" 3
HELD="local and global symbols are kept or dropped as asked"
