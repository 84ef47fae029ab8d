#!/usr/bin/env bash
# An overflow names the sections that make up the distance, and unwind tables are checked like code.
# Differs from lld: it names no sections, and lets some of these fields wrap.
. "$(dirname "$0")/../parts/prelude.sh"
use host
asm far <<<'.globl get; get: .cfi_startproc; lea far_away(%rip), %rax; ret; .cfi_endproc
  .section .huge,"aw",@nobits; .zero 3 << 30; .section .later,"aw",@nobits; .globl far_away; .hidden far_away; far_away: .zero 8'
step "the distance"; rejects 'R_X86_64_PC32 out of range' "$LD" -shared far.o -o bad; has '\.huge' "$ERR"
asm function <<<'.section .far_code,"ax"; f: .cfi_startproc; ret; .cfi_endproc'
step ".eh_frame"; rejects 'eh_frame' "$LD" start.o function.o -Ttext=0x300000 --section-start=.far_code=0x100000000 --section-start=.eh_frame=0x280000 -o bad
step ".eh_frame_hdr, where .eh_frame has 8-byte pointers"; c large -mcmodel=large -fno-pic -fno-dwarf2-cfi-asm <<<'__attribute__((section(".far_code"))) void f(void) {}'
ld start.o large.o -Ttext=0x300000 --section-start=.far_code=0x100000000 --section-start=.eh_frame=0x280000 -o good
rejects 'eh_frame|too large' "$LD" start.o large.o --eh-frame-hdr -Ttext=0x300000 --section-start=.far_code=0x100000000 --section-start=.eh_frame=0x280000 -o bad
step "the PLT"; asm calls <<<'call outside@PLT'; echo 'SECTIONS { .plt : { *(.plt) } . += 3 << 30; .got.plt : { *(.got.plt) } }' > apart.ld
rejects 'out of range|too large|cannot reach' "$LD" -shared calls.o -T apart.ld -o bad
[ ! -e bad ] || fail "left an output"
HELD="no narrow field wraps around"
