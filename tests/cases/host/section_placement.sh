#!/usr/bin/env bash
# Which output section an input section joins, and in what order.
. "$(dirname "$0")/../parts/prelude.sh"
use host
part() { echo ".section $2; $1: .byte ${3:-0}"; }
{ part hot '.text.hot.a,"ax"'; part plain '.text.b,"ax"'; part cold '.text.unlikely.c,"ax"'; part odd '.textual,"ax"'
  part relro '.data.rel.ro.local,"aw"'; part datum '.data.rel.local,"aw"'; part constant '.rodata.x,"a"'; part zero '.bss.x,"aw",@nobits'
  part tls '.tdata.x,"awT"'; part excluded '.private,"e"'; part custom '.custom.x,"a"'; part info '.info,""'; } | asm parts
homes() { for symbol; do section_of out "$symbol"; done | xargs; }
step "prefixes"; ld start.o parts.o -o out
same "$(homes hot cold odd relro datum constant zero tls custom info)" ".text .text .textual .data.rel.ro .data .rodata .bss .tdata .custom.x .info"
lacks 'private|GNU-stack' "$(sections out)"; same "$(section_address out .info)" 0
step "-z keep-text-section-prefix"; ld start.o parts.o -z keep-text-section-prefix -o out; same "$(homes hot plain cold)" ".text.hot .text .text.unlikely"
step "--unique"; ld start.o parts.o parts.o --unique -o out; same "$(section_order out '.custom.x')" ".custom.x .custom.x"
step "flags add up"; part a 'mixed,"a"' 1 | asm read_only; part b 'mixed,"aw",@nobits' | asm writable; ld start.o read_only.o writable.o -o out
has '^mixed PROGBITS .* 000002 00 WA ' "$(sections out)"
step "gaps in code trap"; asm gap <<<'.p2align 4; ret'; ld start.o gap.o -o out; has 'cc cc c3$' "$(bytes out .text | od -An -tx1 -w99)"
step "an unknown type"; clang_asm unknown <<<'.section .strange,"a",@0x1234; .byte 0'; rejects 'unknown section type 0x1234' "$LD" start.o unknown.o
ld start.o unknown.o --no-warn-mismatch -o out

for name in c a d b; do part $name ".text.$name,\"ax\"; .p2align $(($(printf %d "'$name") - 97))"; done | asm four
ordered() { step "${*:2}"; ld start.o four.o "${@:2}" -o out; same "$(order out '[a-d]')" "$1"; }
ordered "c a d b"; echo 'SECTIONS { .text : { *(.text*) } }' > text.ld
ordered "a b c d" -T text.ld --sort-section=name; ordered "d c b a" -T text.ld --sort-section=alignment
ordered "b d a c" --shuffle-sections='.text*=-1'; printf 'b\n# comment\n d \n' > list; ordered "b d c a" --symbol-ordering-file=list
echo absent >> list; warns 'no such symbol: absent' "$LD" start.o four.o --symbol-ordering-file=list
silent "$LD" start.o four.o --symbol-ordering-file=list --no-warn-symbol-ordering
step "a seed decides a shuffle"; for n in {1..30}; do part "s$n" ".text.$n,\"ax\""; done | asm thirty
shuffled() { ld start.o thirty.o --shuffle-sections="*=$1" -o out; order out 's[0-9]+'; }
same "$(shuffled 1)" "$(shuffled 1)"; [ "$(shuffled 1)" != "$(shuffled 2)" ] || fail "the seed is ignored"
step "link order"; clang_asm linked <<<'.section .text.x,"ax"; x: ret; .section .text.y,"ax"; y: ret
  .section .meta,"ao",@progbits,y; .quad 2; .section .meta,"ao",@progbits,x; .quad 1'
ld start.o linked.o -o out; same "$(words out .meta)" "1 2"; echo y > list; ld start.o linked.o --symbol-ordering-file=list -o out; same "$(words out .meta)" "2 1"
step "--format=binary"; printf hello > a-b.txt
c main <<<'extern char _binary_a_b_txt_start[], _binary_a_b_txt_end[]; int main(void) { printf("%.*s\n", (int)(_binary_a_b_txt_end - _binary_a_b_txt_start), _binary_a_b_txt_start); }'
runs hello main.o -Wl,-b,binary,a-b.txt,-b,elf; same "$(address app _binary_a_b_txt_size)" 5
HELD="sections are named, typed and ordered as in lld"
