#!/usr/bin/env bash
# Where a script puts orphans, common symbols and ordered sections, and which segments they get.
. "$(dirname "$0")/../parts/prelude.sh"
use host
script() { step "$1"; printf '%s\n' "${@:2}" > s.ld; }
asm counter <<<'.globl _start; _start: incl counter(%rip); mov $60, %eax; xor %edi, %edi; syscall; .data; counter: .long 0'
script "an empty section passes its segment on" 'PHDRS { code PT_LOAD FLAGS(5); vars PT_LOAD FLAGS(6); }' \
  'SECTIONS { . = 0x400000; .text : { *(.text) } :code . = ALIGN(4096); .early : { early = .; *(.early) } :vars .data : { *(.data) } }'
ld -T s.ld counter.o -o out; same "$(segments_of out .data)" LOAD:RW; ./out
script "a segment for a section that is not loaded" 'PHDRS { code PT_LOAD; info 0x60000001; }' \
  'SECTIONS { .text : { *(.text) } :code .manifest : { *(.manifest) } :info }'
asm manifest <<<'.section .manifest; .quad 1, 2, 3'; ld -T s.ld start.o manifest.o -o out; has '^LOOS\S+ \S+ \S+ \S+ 0x0+18 ' "$(segments out)"
script "thread-local data needs PT_TLS" 'PHDRS { all PT_LOAD; }' 'SECTIONS { .text : { *(.text) } :all .tdata : { *(.tdata) } }'
asm thread <<<'.section .tdata,"awT"; .globl mine; .type mine, @object; mine: .long 1'; rejects PT_TLS "$LD" -T s.ld start.o thread.o -o out

MEMORY='MEMORY { rom : ORIGIN = 0x10000, LENGTH = 4K  ram : ORIGIN = 0x80100, LENGTH = 8K }'
script "an orphan goes to the region of its like" "$MEMORY" 'SECTIONS { .text : { *(.text) } >rom .data : { *(.data) } >ram }'
asm array <<<'.section .init_array,"aw"; hook: .quad 0'; ld -T s.ld counter.o array.o -o out; holds "$(address out hook) >= 0x80100"
script "the location counter in a region" "$MEMORY" 'SECTIONS { .text : { *(.text) } >rom .data ALIGN(unit) : { *(.data) } >ram }' 'unit = 0x400;'
ld -T s.ld counter.o -o out; holds "$(address out counter) == 0x80400"
script "an overlay takes the room of its largest section" "$MEMORY" \
  'SECTIONS { OVERLAY : { .one { *(.one) } .two { *(.two) } } >ram .text : { *(.text) } >ram }'
asm parts <<<'.section .one,"a"; .quad 1, 1; .section .two,"a"; .quad 2'; ld -T s.ld start.o parts.o -o out
holds "$(section_address out .two) == 0x80100 && $(address out _start) == 0x80110"

script "orphans leave an alignment with its section" 'SECTIONS { . = SIZEOF_HEADERS; .head : { *(.head) } . = ALIGN(4096); .one : { *(.one) } }'
ld -shared -T s.ld parts.o -o out; holds "$(section_address out .one) % 4096 == 0"
script "any section may be RELRO" 'SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text) } . = DATA_SEGMENT_ALIGN(4096, 4096);' \
  '.dynamic : { *(.dynamic) } tables : { *(tables) } .got : { *(.got) } . = DATA_SEGMENT_RELRO_END(0, .); .data : { *(.data) } }'
asm tables <<<'mov outside@GOTPCREL(%rip), %rax; .section tables,"aw"; .quad 0; .data; .long 1'
ld -shared -T s.ld tables.o -o out; same "$(segments_of out tables), $(segments_of out .data)" "LOAD:RW GNU_RELRO:R, LOAD:RW"

asm fast <<<'.comm hot, 8, 8; .comm warm, 8, 8'; asm slow <<<'.comm cold, 8, 8'
for patterns in '.sram 0x50000 : { *fast.o(COMMON) } .bss 0x90000 : { *(.bss COMMON) }' \
  '.bss 0x90000 : { *(EXCLUDE_FILE(*fast.o) COMMON) } .sram 0x50000 : { *(COMMON) }'; do
  script "common symbols by file" "SECTIONS { . = 0x10000; .text : { *(.text) } $patterns }"
  ld -T s.ld start.o fast.o slow.o -o out -Map map; same "$(section_of out hot) $(section_of out cold)" ".sram .bss"
  holds "$(address out hot) + $(address out warm) == 2 * 0x50000 + 8 && $(address out cold) == 0x90000"; has '50000 .* (hot|warm)' "$(cat map)"
done
script "SHF_LINK_ORDER goes by address" \
  'SECTIONS { .index 0x1000 : { *(.index.*) } .high 0x3000 : AT(0x8000) { *(.text.p) } .low 0x2000 : AT(0x9000) { *(.text.q) } }'
asm indexed <<<'.section .text.p,"ax"; .globl _start; _start: p: ret; .section .text.q,"ax"; q: ret
.section .index.p,"ao",@progbits,p; .quad 0xb; .section .index.q,"ao",@progbits,q; .quad 0xa'
ld -T s.ld indexed.o -o out; same "$(words out .index)" "a b"
script "KEEP after the pattern that places" 'SECTIONS { .text : { *(.text) } .parts : { *(.one .two) KEEP(*(.two)) } }'
ld --gc-sections -T s.ld start.o parts.o -o out; same "$(words out .parts)" 2
script "OVERWRITE_SECTIONS wins" 'SECTIONS { .first : { *(.two) } .tag : { old = .; *(.one) } .text : { *(.text) } }'
echo 'OVERWRITE_SECTIONS { .tag : { QUAD(7) *(.two) } }' > over.ld
ld -T s.ld over.ld start.o parts.o -o out; same "$(words out .tag)" "7 2"; lacks ' old$' "$(symbols out)"
script "a self-relocating image without the loader's tables" 'SECTIONS { .text : { *(.text) } /DISCARD/ : { *(.dynamic .dynsym .dynstr .hash .gnu.hash) } }'
ld -pie --no-dynamic-linker -T s.ld start.o -o out; lacks '\.dyn|hash' "$(sections out)"; lacks DYNAMIC "$(segments out)"
HELD="orphans, commons and ordered sections stand where lld puts them"
