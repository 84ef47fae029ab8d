#!/usr/bin/env bash
# PHDRS, MEMORY and OVERLAY, as firmware and kernels use them.
. "$(dirname "$0")/../parts/prelude.sh"
use host
asm data <<<'.data; datum: .quad 1; .bss; .zero 16; .section .one,"a"; .quad 1; .section .two,"a"; .quad 2, 2'
place() { step "$1"; cat > s.ld; ld start.o data.o -T s.ld "${@:2}" -o out; }
place PHDRS <<'E'
PHDRS { headers PT_PHDR PHDRS; code PT_LOAD FILEHDR PHDRS; data PT_LOAD FLAGS(6); extra 0x6474e551 FLAGS(6); }
SECTIONS { . = 0x400000 + SIZEOF_HEADERS; .text : { *(.text) } :code .one : { *(.one .two) }
  . = ALIGN(4096); .data : { *(.data) } :data .bss : { *(.bss) } }
E
same "$(segments out | cut -d' ' -f1,7 | xargs)" "PHDR R LOAD RE LOAD RW GNU_STACK RW"; same "$(segments_of out .one)" LOAD:RE; ./out
place MEMORY --print-memory-usage > usage <<'E'
MEMORY { rom (rx) : ORIGIN = 0x10000, LENGTH = 4K  ram (w!x) : org = 0x80000, len = 1K }
REGION_ALIAS("code", rom);
SECTIONS { .text : { *(.text) } > code .one : { *(.one .two) } > rom .data : { *(.data) } > ram AT> rom .bss : { *(.bss) } > ram
  top = ORIGIN(ram) + LENGTH(ram); load = LOADADDR(.data); }
E
same "$(address out _start) $(address out datum) $(address out top) $(address out load)" "65536 524288 525312 65569"; has 'ram: +24 B +1 KB' "$(cat usage)"
sed -i 's/len = 1K/len = 10/' s.ld; rejects "section '.bss' will not fit in region 'ram': overflowed by 14 bytes" "$LD" start.o data.o -T s.ld
place OVERLAY <<<'SECTIONS { .text 0x1000 : { *(.text) } OVERLAY 0x2000 : AT(0x3000) { .one { *(.one) } .two { *(.two) } } after = .; second = LOADADDR(.two); }'
same "$(section_address out .one) $(section_address out .two) $(address out after) $(address out second)" "8192 8192 8208 12296"
place "an orphan goes by its attributes" <<<'MEMORY { rom (rx) : o = 0x10000, l = 4K  ram (w!x) : o = 0x80000, l = 1K } SECTIONS { .text : { *(.text) } }'
same "$(address out datum)" 524288
place "an overlay is stored after the one before it" <<'E'
MEMORY { all : ORIGIN = 0x1000, LENGTH = 4K }
SECTIONS { OVERLAY : { .two { *(.two) } .one { *(.one) } } > all  OVERLAY : { .data { *(.data) } } > all
  .text : { *(.text) } > all  third = LOADADDR(.data); }
E
holds "$(address out third) >= 0x1000 + 16 + 8"
HELD="explicit segments and memory regions are obeyed"
