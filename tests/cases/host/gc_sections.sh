#!/usr/bin/env bash
# What --gc-sections keeps, and why.
. "$(dirname "$0")/../parts/prelude.sh"
use host
clang_asm parts <<'E'
.macro part name, section, rest:vararg; .section \section, \rest; \name: .byte 0; .endm
.section .text.root,"ax"; .globl root; root: call reached; lea __start_bounded(%rip), %rax; call grouped; .reloc ., R_X86_64_NONE, by_none; ret
part reached, .text.reached, "ax"
part by_none, .data.by_none, "aw"
.section .text.dead,"ax"; .globl dead; dead: call dead_cycle
.section .text.dead_cycle,"ax"; dead_cycle: call dead
part retained, .data.retained, "awR"
part in_bounded, bounded, "a"
part unbounded, plain_name, "a"
part in_init, .init, "ax"
part in_jcr, .jcr, "aw"
.section .note.kept,"a",@note; in_note: .long 0, 0, 0
part unallocated, .info, ""
.quad dead
part grouped, .text.grouped, "axG", @progbits, group, comdat
part group_mate, .data.mate, "awG", @progbits, group, comdat
part dead_grouped, .text.dead_grouped, "axG", @progbits, other, comdat
part dead_group_info, .group_info, "G", @progbits, other, comdat
part follower, .meta, "awo", @progbits, reached
.quad by_follower
part by_follower, .rodata.by_follower, "a"
part dead_follower, .meta, "awo", @progbits, dead
E
kept() { ld parts.o -e root --gc-sections "$@" -o out; nm out | awk '$3 !~ /^(_|group$|other$)/ { print $3 }' | sort | xargs; }
BASE="by_follower by_none follower group_mate grouped in_bounded in_init in_jcr in_note reached retained root unallocated"
step "roots"; same "$(kept -z nostart-stop-gc)" "$BASE"
step "a reference from an unallocated section keeps nothing"; lacks ' dead' "$(symbols out)"
step "by default, bounds keep nothing"; llvm-objcopy --weaken-symbol=__start_bounded parts.o weak.o
ld weak.o -e root --gc-sections -o out; lacks in_bounded "$(symbols out)"
step "-u"; has 'dead dead_cycle dead_follower' "$(kept -z nostart-stop-gc -u dead)"
step "exports"; has 'dead dead_cycle' "$(kept -z nostart-stop-gc -shared)"
echo '{ global: root; local: *; };' > map; lacks dead "$(kept -z nostart-stop-gc -shared --version-script=map)"
step "KEEP"; echo 'SECTIONS { .kept : { KEEP(*(plain_name)) } } INSERT AFTER .text;' > keep.ld; has unbounded "$(kept -z nostart-stop-gc -T keep.ld)"
step "--no-gc-sections"; has dead_group_info "$(kept --no-gc-sections)"
step "--print-gc-sections"; listing=$(ld parts.o -e root --gc-sections -z nostart-stop-gc --print-gc-sections -o out)
has '^removing unused section parts.o:\(.text.dead\)$' "$listing"; lacks reached "$listing"
ld parts.o -e root --gc-sections -z nostart-stop-gc --print-gc-sections=list -o out; has text.dead_cycle "$(cat list)"
step "--why-live"; has 'live symbol: parts.o:\(reached\)' "$(ld parts.o -e root --gc-sections -z nostart-stop-gc --why-live=reached -o out)"
step "strings"; c strings -O1 -ffunction-sections <<<'const char *dead(void) { return "dead text"; } int main(void) { puts("live text"); }'
runs "live text" strings.o -Wl,--gc-sections; lacks 'dead text' "$(strings app)"
step "-r"; ld -r --gc-sections -u root parts.o -o out; has ' reached$' "$(symbols out)"; lacks ' dead_cycle$' "$(symbols out)"
HELD="roots, groups, link order and section bounds decide what stays"
