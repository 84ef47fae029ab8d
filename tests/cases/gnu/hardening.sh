#!/usr/bin/env bash
# Executable stacks, writable code and text relocations, and the flags that make them errors.
. "$(dirname "$0")/../parts/prelude.sh"
use gnu
c clean <<<'int main(void) { puts("ok"); }'
c nested <<<'int apply(int (*f)(void)) { return f(); } int main(int n) { int inner(void) { return n + 7; } printf("%d\n", apply(inner)); }'
stack() { segments app | awk '$1 == "GNU_STACK" { print $7 }'; }
for flag in --error-execstack --error-rwx-segments --no-error-execstack --no-error-rwx-segments --warn-execstack-objects; do
  step "$flag"; runs ok clean.o "-Wl,$flag,--fatal-warnings"; prints RW stack
done

step "an object that asks for an executable stack gets one"
warns 'nested.o: requires executable stack' "${GCC[@]}" nested.o -o app; prints 8 ./app
silent "${GCC[@]}" nested.o -Wl,--no-warn-execstack -o app; prints RWE stack
rejects 'nested.o' "${GCC[@]}" nested.o -Wl,--error-execstack -o app
step "also through -r"; succeeds "$LD" -r nested.o start.o -o joined.o; has '^.note.GNU-stack .* X ' "$(sections joined.o)"
step "a keyword decides"
silent "${GCC[@]}" nested.o -Wl,-z,noexecstack,--error-execstack -o app; prints RW stack
silent "${GCC[@]}" nested.o -Wl,-z,execstack,--warn-execstack-objects,--error-execstack -o app; prints 8 ./app
rejects 'executable stack' "${GCC[@]}" clean.o -Wl,-z,execstack,--warn-execstack,--error-execstack -o app
if is_offld; then
  step "an object without the note does not ask"; as -o bare.o <<<'.data'; runs ok clean.o bare.o; prints RW stack
  step "as lld"; rejects 'executable stack' "$LLD" -shared nested.o -z undefs -o nested.so
fi

step "writable code"; asm rwx <<<'.section .patch, "awx"; ret'
rejects RWX "$LD" start.o rwx.o --error-rwx-segments -o app
warns RWX "$LD" start.o rwx.o --warn-rwx-segments -o app
silent "$LD" start.o rwx.o --error-rwx-segments --no-warn-rwx-segments -o app; ./app

step "a text relocation where nothing else will do"
asm table <<<'.section .rodata; .globl table; table: .quad value; .data; value: .long 4'
c reader <<<'extern int *const table; int main(void) { printf("%d\n", *table); }'
warns DT_TEXTREL "${GCC[@]}" -pie reader.o table.o -o app; prints 4 ./app
refuses "${GCC[@]}" -pie reader.o table.o -Wl,-z,text -o app
step "and none where a copy will"
c value -fPIC <<<'int value = 5;'; library value value.o; asm table <<<'.section .rodata; .globl table; table: .quad value'
runs 5 -no-pie reader.o table.o -lvalue; lacks TEXTREL "$(dynamic app)"
HELD="the stack and the code are as the objects and the flags say"
