#!/usr/bin/env bash
# The relocations for instructions with REX2 and EVEX prefixes. No machine here runs them, so the code is read.
. "$(dirname "$0")/../parts/prelude.sh"
use host
clang_asm apx <<'E'
.globl _start; .type _start, @function
_start: mov datum@GOTPCREL(%rip), %r16; add datum@GOTPCREL(%rip), %r25
  mov v@GOTTPOFF(%rip), %r17; add v@GOTTPOFF(%rip), %r28; add v@GOTTPOFF(%rip), %r8, %r19
  lea v@TLSDESC(%rip), %r20; mov %r20, %rax; call *v@TLSCALL(%rax)
.data; datum: .long 0
.section .tbss,"awT",@nobits; v: .zero 8
E
has 'CODE_4_GOTPCRELX.*CODE_4_GOTTPOFF.*CODE_6_GOTTPOFF.*CODE_4_GOTPC32_TLSDESC' "$(llvm-readelf -r apx.o | xargs)"
step "a program"; ld apx.o -o out; text=$(llvm-objdump -d --no-show-raw-insn out | tr '\t' ' ' | squeeze)
has 'leaq .*%r16 .*<datum>' "$text"; lacks R_X86_64 "$(relocations out)"
# operand INSTRUCTION REGISTERS: its immediate, or else what its slot in the GOT holds.
operand() {
  local line slot; line=$(grep -E ": $1 [^ ]+, $2( |\$)" <<<"$text")
  case $line in
    *'(%rip)'*) slot=${line#*# }; slot=$(((${slot%% *} - $(section_address out .got)) / 8 + 1)); words out .got | cut -d' ' -f$slot | decimal ;;
    *) line=${line#*\$}; echo $((${line%%,*})) ;;
  esac
}
same "$(operand addq %r25)" "$(address out datum)"
same "$(operand movq %r17) $(operand addq %r28) $(operand addq '%r8, %r19') $(operand movq %r20)" "-8 -8 -8 -8"
step "a library"; ld -shared apx.o -o out; has TPOFF64 "$(relocations out)"; has TLSDESC "$(relocations out)"
HELD="loads into r16 to r31 get the right values, relaxed or not"
