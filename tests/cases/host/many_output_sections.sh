#!/usr/bin/env bash
# More than 65,280 output sections need extended indexes in the header and the symbol table.
. "$(dirname "$0")/../parts/prelude.sh"
use host
seq 66000 | sed 's/.*/.section part&,"ax"; .globl f&; f&: mov $&, %eax; ret/' | asm many
c main <<<'int main(void) { printf("%d %d\n", f7(), f66000()); }'
step "a program"; runs "7 66000" main.o many.o; has 'Number of section headers: 0 \(660' "$(header app)"
has ' T f66000$' "$(llvm-nm app | grep f66000)"; has 'SYMTAB SECTION INDICES' "$(llvm-readelf -S app | tail -20)"
step "-r"; ld -r many.o -o again.o; runs "7 66000" main.o again.o
HELD="66,000 output sections link, run and link again"
