#!/usr/bin/env bash
# Objects that are legal, though no current compiler writes them.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int main(void) { puts("ok"); }'
accepts() { step "$1"; clang_asm odd <<<"$2"; runs "${3:-ok}" main.o odd.o; runs "${3:-ok}" main.o odd.o -Wl,--gc-sections; ld -r odd.o -o again.o; runs "${3:-ok}" main.o again.o; }
accepts "an empty object" ''
accepts "empty sections with symbols" '.section .a,"a"; a: .section .b,"aw",@nobits; b: .section .c,"ax"; c: .data; .quad a, b, c'
accepts "an end marker in .eh_frame" '.section .eh_frame,"a",@unwind; .long 0'
accepts "an empty .eh_frame with a label" '.section .eh_frame,"a",@unwind; frames: .data; .quad frames'
accepts "a label at the end of merged strings" '.section .rodata.str1.1,"aMS",@progbits,1; first: .string "a"; .data; .quad first + 2'
accepts "a writable section of zeroes in the file" '.section .zeroes,"aw",@progbits; .zero 100; .section .read_only_zeroes,"a",@nobits; .zero 100'
accepts "one name with different flags" '.section .same,"a",@progbits,unique,1; .byte 1; .section .same,"aw",@progbits,unique,2; .byte 2'
accepts "a warning section" '.section .gnu.warning.puts; .string "careful"'
accepts "a relocation without a symbol" '.data; .reloc ., R_X86_64_NONE; .reloc ., R_X86_64_64, 5; .quad 0'
accepts "a local absolute symbol" 'five = 5; .globl six; six = 6; .data; .quad five, six'
accepts "a section called .got" '.section .got,"aw"; .quad main'
accepts "a section with no name" '.section "","a"; .byte 1'
accepts "a call to an undefined weak function" '.weak absent; .text; call absent; jmp absent@PLT'
accepts "a PLT-relative word" '.section .rodata; .long puts@PLT - .; .long puts@GOTPCREL'
HOOK='.text; hook: lea 1f(%rip), %rdi; jmp puts@PLT; 1: .string "hook"'
accepts "a priority with no leading zeroes" "$HOOK; .section .init_array.7,\"aw\",@init_array; .p2align 3; .quad hook" $'hook\nok'
step "old link-once sections"; asm once <<<'.section .gnu.linkonce.t.f,"ax"; .weak f; f: ret'; runs ok main.o once.o once.o
step "STT_COMMON"; asm common --elf-stt-common=yes <<<'.comm c, 8, 8'; runs ok main.o common.o common.o; same "$(section_of app c)" .bss
step "without a symbol table"; asm bare <<<'.section .bytes,"a"; .byte 1'; strip bare.o; runs ok main.o bare.o
step "one that objcopy made"; echo data > blob; objcopy -I binary -O elf64-x86-64 blob blob.o; runs ok main.o blob.o
step "an absolute symbol of a library"; asm number <<<'.globl number; number = 3'; library number number.o
c use -fPIC <<<'extern char number[]; int main(void) { printf("%ld\n", number); }'; runs 3 use.o -lnumber
step "a library with no versions or soname, given by a link"; ln -s libnumber.so other.so; runs 3 use.o ./other.so; has ./other.so "$(needed app)"
step "a profile of calls"; clang_asm profile <<<'.section .text.a,"ax"; a: ret; .section .text.b,"ax"; b: ret; .cg_profile b, a, 10'
runs ok main.o profile.o; lacks call-graph "$(sections app)"
step "only a library"; ld -shared libnumber.so -o out; same "$(needed out)" libnumber.so
step "only an archive that gives nothing"; ar rc once.a once.o; ld -shared once.a -m elf_x86_64 -o out
step "an error about a symbol at an absurd offset"; asm far -g <<<'.globl far; far = . - 1; ret'
rejects 'duplicate symbol: far' "$LD" -shared far.o far.o -o out
HELD="unusual but valid objects link, alone and through -r"
