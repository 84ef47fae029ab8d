#!/usr/bin/env bash
# Equal strings and constants are stored once, and every reference follows.
. "$(dirname "$0")/../parts/prelude.sh"
use host
for n in 1 2; do
  c unit$n -O2 <<<"const char *text$n = \"common text\", *tail$n = \"common text\" + 7, *own$n = \"own $n\", *suffix$n = \"text\";
    const int *wide$n = L\"wide\"; const short *half$n = u\"half\"; double pi$n(double x) { return x * 3.14159; }"
done
c main <<<'extern char *text1, *text2, *tail2, *own2, *suffix1, *wide1, *wide2, *half1, *half2; double pi1(double), pi2(double);
  int main(void) { printf("%d%d%d%d %s %s %ls %g\n", text1 == text2, wide1 == wide2, half1 == half2, suffix1 == tail2, tail2, own2, wide2, pi1(1) + pi2(1)); }'
REST="text own 2 wide 6.28318"
for kind in -pie -static; do step "$kind"; runs "1110 $REST" "$kind" main.o unit1.o unit2.o; done
step "-O2 merges tails"; runs "1111 $REST" main.o unit1.o unit2.o -Wl,-O2
step "-O0 merges nothing"; runs "0000 $REST" main.o unit1.o unit2.o -Wl,-O0
step "through -r"; ld -r unit1.o unit2.o -o both.o; runs "1110 $REST" main.o both.o
step "constants"; asm constants <<<'.section .rodata.cst8,"aM",@progbits,8; .p2align 3; a: .quad 1; b: .quad 2; c: .quad 1
  .data; .quad a, c, .rodata.cst8 + 20'
ld start.o constants.o -o out; same "$(section_size out .rodata)" 16; a=$(address out a); same "$(words out .data)" "$(printf '%x %x %x' "$a" "$a" $((a + 4)))"
step "alignment"; asm aligned <<<'.section .rodata.str1.1,"aMS",@progbits,1; .string "x"; .string "same"
  .section .rodata.str1.32,"aMS",@progbits,1; .p2align 5; .string "y"; .p2align 5; .globl aligned; aligned: .string "same"'
for level in 1 2; do ld start.o aligned.o -O$level -o out; holds "$(address out aligned) % 32 == 0"; done
step ".comment"; runs "1110 $REST" main.o unit1.o unit2.o; same "$(readelf -p .comment app | grep -c "$(gcc -dumpfullversion)")" 1
has '^\.comment PROGBITS .* 01 MS ' "$(sections app)"
step "empty, or without an entry size"; clang_asm odd <<<'.section .rodata.str1.1,"aMS",@progbits,1; .section .strings,"aMS",@progbits,1; .byte 0, 0'
ld start.o odd.o -o out
step "a string without an end"; clang_asm bad <<<'.section .rodata.str1.1,"aMS",@progbits,1; .ascii "abc"'
rejects 'bad.o:\(.rodata.str1.1\): string is not null terminated' "$LD" start.o bad.o
step "a size that is no multiple"; clang_asm bad <<<'.section .rodata.cst4,"aM",@progbits,4; .byte 1, 2, 3'; rejects 'multiple of sh_entsize' "$LD" start.o bad.o
HELD="merged pieces keep their contents and alignment"
