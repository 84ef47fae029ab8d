#!/usr/bin/env bash
# SECTIONS: patterns, sorting, data, fill, discards and orphans.
. "$(dirname "$0")/../parts/prelude.sh"
use host
for file in one two; do
  for name in b a c; do echo ".section .list.$name,\"a\"; ${file}_$name: .byte 1"; done | asm $file
done
ar rc lib.a two.o; asm rest <<<'.data; .globl datum; datum: .quad 1; .bss; .zero 8; .section .junk,"a"; junk: .byte 1; .section .orphan,"aw"; .byte 1'
script() { step "$1"; echo "SECTIONS { . = 0x400000 + SIZEOF_HEADERS; .text : { *(.text) } $1 }" > s.ld; }
place() { script "$1"; ld start.o one.o --whole-archive lib.a rest.o -T s.ld "${@:2}" -o out; }
lists() { place ".list : { $2 }" "${@:3}"; same "$(order out '(one|two)_.' | sed 's/one_/1/g; s/two_/2/g')" "$1"; }
lists "1b 1a 1c 2b 2a 2c" '*(.list.*)'
lists "1c 2c 1b 1a 2b 2a" '*(.list.c) *(.list.a .list.b)'
lists "1a 2a 1b 2b 1c 2c" '*(SORT(.list.*))'; lists "1a 2a 1b 2b 1c 2c" 'KEEP(*(SORT_BY_NAME(.list.?)))' --gc-sections
lists "2c 1c 2b 1b 2a 1a" '*(REVERSE(SORT(.list.*)))'
lists "1b 1a 1c 2b 2a 2c" '*(SORT_NONE(.list.*))' --sort-section=name
lists "2b 2a 2c 1b 1a 1c" '*lib.a:two.o(.list.*) one.o(.list.[a-c])'; lists "2b 2a 2c 1b 1a 1c" '*(EXCLUDE_FILE(*one.o) .list.*) *(.list.*)'
lists "1b 1a 1c 2b 2a 2c" 'INPUT_SECTION_FLAGS(SHF_ALLOC & !SHF_WRITE) *(.list.* .data)'; same "$(section_of out datum)" .data
place '.table : { BYTE(1) SHORT(0x302) BYTE(4) LONG(0x8070605) QUAD(datum) }'; same "$(words out .table)" "807060504030201 $(printf %x "$(address out datum)")"
place '.gap : ALIGN(4) { BYTE(0) . += 3; FILL(0x55555555) . = ALIGN(4) + 4; } =0xaaaaaaaa'; same "$(section_size out .gap) $(words out .gap)" "8 aaaaaaaaaaaaaa00"
place '.list 0x500000 : SUBALIGN(8) { first = .; *(.list.*) last = .; }'; same "$(address out first) $(address out last)" "5242880 5242921"
place '.list : ALIGN(256) { *(.list.*) . = ALIGN(64); }'; holds "$(section_address out .list) % 256 == 0 && $(section_size out .list) == 64"
place '.data : AT(0x900000) { *(.data) } load = LOADADDR(.data);'; has '^LOAD .* 0x0+900000 ' "$(segments out)"; same "$(address out load)" 9437184
place '.data (NOLOAD) : { *(.data) }'; has '^\.data NOBITS' "$(sections out)"
place '.junk 0 (INFO) : { *(.junk) }'; lacks '^\.junk .* A ' "$(sections out)"
place '.heap : { . += 4096; } .empty : { *(.nothing) }'; same "$(section_size out .heap)" 4096; lacks empty "$(sections out)"
place '.ro : ONLY_IF_RO { *(.data) } .rw : ONLY_IF_RW { *(.data) }'; same "$(section_of out datum)" .rw
place '/DISCARD/ : { *(.junk) *(.comment) *(.note.*) }' --build-id; lacks 'junk|comment|note' "$(sections out) $(symbols out)"
asm user <<<'.data; .quad gone; .section .junk,"a"; .globl gone; gone:'; rejects 'discarded section: gone' "$LD" start.o user.o -T s.ld
place '.list : { *(.list.*) } .data : { *(.data) } .bss : { *(.bss) }'; same "$(section_order out '.(list|junk|data|orphan|bss)')" ".list .junk .data .orphan .bss"
warns "rest.o:\\(.orphan\\) is being placed in '.orphan'" "$LD" start.o rest.o -T s.ld --orphan-handling=warn
rejects orphan "$LD" start.o rest.o -T s.ld --orphan-handling=error
script '.data : { *(.data) . = 0; }'; rejects 'backward' "$LD" start.o rest.o -T s.ld
step "INSERT"; c main -fPIC <<<'extern char begin[], finish[]; int main(void) { printf("%d\n", (int)(finish - begin)); }'
echo 'SECTIONS { .list : { PROVIDE_HIDDEN(begin = .); KEEP(*(.list.*)) finish = .; } } INSERT BEFORE .text;' > s.ld
runs 6 main.o one.o two.o -T s.ld -Wl,--gc-sections; same "$(section_order app '.list|.text')" ".list .text"
sed -i 's/BEFORE .text/AFTER .absent/' s.ld; rejects 'unable to insert .list after .absent' "${GCC[@]}" main.o one.o -T s.ld
echo 'OVERWRITE_SECTIONS { .list : { begin = .; *(.list.a) finish = .; } }' > s.ld; runs 2 main.o one.o two.o -T s.ld
HELD="input sections go where the script says"
