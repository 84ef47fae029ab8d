#!/usr/bin/env bash
# COMDAT groups: the first one wins, whole.
. "$(dirname "$0")/../parts/prelude.sh"
use host
group() { asm "$1" <<<".section .text.f,\"axG\",@progbits,f$3; .globl f; f: inner: mov \$$2, %eax; ret
  .section .data.f,\"awG\",@progbits,f$3; only_$1: .long $2; ${4:-}"; }
group one 1 ,comdat; group two 2 ,comdat; c main <<<'int main(void) { printf("%d\n", f()); }'
step "the first"; runs 1 main.o one.o two.o; lacks only_two "$(symbols app)"; lacks GROUP "$(sections app)"; runs 2 main.o two.o one.o
step "a member that is not loaded claims nothing"; ar rc two.a two.o; runs 1 one.o two.a main.o
step "groups that are not COMDAT stay"; group plain 3 ""; rejects 'duplicate symbol: f' "${GCC[@]}" main.o plain.o plain.o
step "a local reference into the loser"; group local 2 ,comdat '.data; .quad inner'
rejects 'relocation refers to a (symbol in a )?discarded section' "${GCC[@]}" main.o one.o local.o
step "a name that only the loser defines"; group extra 2 ,comdat '.globl extra; extra: .data; .quad extra'
rejects 'symbol in a discarded section: extra' "${GCC[@]}" main.o one.o extra.o
step "debug references into the loser"
group debug 2 ,comdat '.section .debug_info; .quad inner + 1; .section .debug_ranges; .quad inner; .section .debug_loc; .quad inner; .section .other; .quad inner'
runs 1 main.o one.o debug.o; same "$(words app .debug_info) $(words app .debug_ranges) $(words app .debug_loc)" "0 1 1"
runs 1 main.o one.o debug.o '-Wl,-z,dead-reloc-in-nonalloc=.debug_*=0x42,-z,dead-reloc-in-nonalloc=.debug_info=0xffffffffffffffff'
same "$(words app .debug_info) $(words app .debug_ranges)" "ffffffffffffffff 42"
step "-r keeps groups"; asm other <<<'.section .text.g,"axG",@progbits,g,comdat; ret'
ld -r one.o two.o other.o -o both.o; same "$(readelf -g both.o | grep -c 'COMDAT group')" 2; runs 2 main.o two.o both.o
step "--force-group-allocation"; ld -r one.o two.o --force-group-allocation -o both.o; lacks 'GROUP| [AWX]+G ' "$(sections both.o)"; runs 1 main.o both.o
HELD="one copy of each group stays, and references to the others are caught"
