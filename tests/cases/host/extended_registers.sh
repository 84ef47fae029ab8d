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
has 'leaq .*%r16 .*<datum>' "$text"; has "addq \\\$0x$(printf %x "$(address out datum)"), %r25" "$text"
for want in 'movq \$-0x8, %r17' 'addq \$-0x8, %r28' 'addq \$-0x8, %r8, %r19' 'movq \$-0x8, %r20'; do has "$want" "$text"; done
step "a library"; ld -shared apx.o -o out; has TPOFF64 "$(relocations out)"; has TLSDESC "$(relocations out)"
HELD="loads into r16 to r31 relax like the others"
