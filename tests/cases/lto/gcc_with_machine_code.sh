#!/usr/bin/env bash
# GCC's bytecode shares a static variable with machine code, and passes through a bare -r.
. "$(dirname "$0")/../parts/prelude.sh"
use host
COUNTER='inline int &counter() { static int n; return n; }'
for level in -O0 -O2; do
  cxx bytecode $level -fPIC -flto <<<"$COUNTER int bump() { return ++counter(); }"
  cxx machine $level -fPIC <<<"$COUNTER"' int bump(); int main() { bump(); printf("%d\n", ++counter()); }'
  step "$level, bytecode first"; runs 2 $level -flto bytecode.o machine.o
  step "$level, machine code first"; runs 2 $level -flto machine.o bytecode.o
done
step "in a library"; library both -flto bytecode.o machine.o; runs 2 -lboth
c main -O2 -flto <<<'int twice(int); int main(void) { printf("%d\n", twice(21)); }'
c twice -O2 -flto <<<'int twice(int n) { return 2 * n; }'
step "-r without the plugin"; ld -r main.o twice.o -o both.o; runs 42 -O2 -flto both.o
step "machine code that LTO would drop"; c plain <<<'int twice(int n) { return 2 * n; }'; ld -r main.o plain.o -o mixed.o
rejects "mixed.o: .*machine code for 'twice'" "${GCC[@]}" -flto mixed.o
HELD="both files count with one variable, and joined bytecode is compiled in the final link"
