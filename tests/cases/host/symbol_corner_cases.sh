#!/usr/bin/env bash
# Rare ways to define and use a symbol.
. "$(dirname "$0")/../parts/prelude.sh"
use host
step "a name in two version nodes"
asm two <<<'.globl old, new; old: ret; new: ret; .symver old, open@DB_1; .symver new, open@@DB_2'
echo 'DB_1 { global: open; local: *; }; DB_2 { global: open; } DB_1;' > map
silent "$LD" -shared --version-script map two.o -o out; same "$(exports out)" "open@@DB_2 open@DB_1"
step "name@V and name@@V"; echo 'V1 { local: x; y; };' > map
asm hidden <<<'.globl x; x: ret; .symver x, entry@V1'; asm default <<<'.globl y; y: nop; ret; .symver y, entry@@V1'
rejects 'duplicate symbol: entry' "$LD" -shared --version-script map hidden.o default.o -o out
asm hidden <<<'.weak x; x: ret; .symver x, entry@V1'; ld -shared --version-script map hidden.o default.o -o out; same "$(exports out)" entry@@V1
step "a C++ name hides a versioned symbol"; asm secret <<<'.globl body; body: ret; .symver body, _Z6secretv@@V1'
echo 'V1 { local: extern "C++" { "secret()"; }; };' > map; ld -shared --version-script map secret.o -o out; same "$(exports out)" body
step "--wrap of a library's own function"; asm own <<<'.globl work, api; .type work, @function; work: ret; api: jmp work@PLT'
library own own.o -Wl,--wrap=work
c main <<<'void api(void); void __wrap_work(void) { puts("wrapped"); } int main(void) { api(); }'; runs wrapped main.o -lown
step "a weak reference excuses a library"; asm needy <<<'.globl api; api: jmp extra@PLT'; ld -shared needy.o -o libneedy.so
asm weak <<<'.weak extra; mov extra@GOTPCREL(%rip), %rax'; silent "$LD" -pie start.o weak.o libneedy.so -o out
rejects 'undefined reference: extra' "$LD" -pie start.o libneedy.so -o out
step "a weak symbol of a dropped group"; GROUP='.section .text.g,"axG",@progbits,g,comdat'
asm first <<<"$GROUP; ret; .weak spare; .data; .quad spare"; asm second <<<"$GROUP; .weak spare; spare: ret"
ld start.o first.o second.o -o out; same "$(words out .data)" 0
step "a call to an absolute address"; asm call <<<'call routine@PLT'; asm rom <<<'.globl routine; routine = 0xf0000'
rejects 'absolute symbol: routine' "$LD" -pie start.o call.o rom.o -o out; ld start.o call.o rom.o -o out
step "the size of a library's symbol"; c table <<<'char table[8];'; library table table.o
asm size <<<'.data; .globl size; size: .quad table@SIZE'; c main <<<'extern long size; int main(void) { printf("%ld\n", size); }'
runs 8 main.o size.o -ltable; c table <<<'char table[24];'; library table table.o; prints 24 ./app
step "a copy of a protected variable"; asm level <<<'.data; .globl level; .protected level; .type level, @object; .size level, 4; level: .long 1'
ld -shared level.o -o liblevel.so; asm user <<<'mov level, %eax'
ld --ignore-data-address-equality start.o user.o liblevel.so -o out; has 'R_X86_64_COPY .* level' "$(relocations out)"
step "_edata"; asm large <<<'lea _edata(%rip), %rax; .data; .long 1; small_end: .bss; .zero 64; .section .ldata,"awl"; .long 2'
ld start.o large.o -o out; same "$(address out _edata)" "$(address out small_end)"
step "--warn-backrefs passes over a weak definition"; asm soft <<<'.weak soft; soft:'; asm soft_user <<<'call soft'
silent "$LD" --warn-backrefs --start-lib soft.o --end-lib start.o soft_user.o -o out
step "--warn-backrefs-exclude of one member"; ar rc librom.a rom.o
silent "$LD" --warn-backrefs --warn-backrefs-exclude='librom.a(rom.o)' librom.a start.o call.o -o out
warns backward "$LD" --warn-backrefs --warn-backrefs-exclude='librom.a(other.o)' librom.a start.o call.o -o out
HELD="versions, wrappers, weak references and sizes resolve as in lld"
