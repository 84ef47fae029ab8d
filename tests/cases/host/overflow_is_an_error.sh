#!/usr/bin/env bash
# When a 32-bit reference truly cannot reach, the link fails and says where. It must never wrap around.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
gap() { clang -c -x assembler - -o far.o <<E
.text
.globl get
get: lea far_away(%rip), %rax
  ret
.bss
.zero $1
.globl far_away
.hidden far_away
far_away: .zero 8
.section .note.GNU-stack,"",@progbits
E
}
step "control: 1 GiB away"; gap $((1 << 30)); "$LD" -shared far.o -o good.so || fail "link failed"
step "3 GiB away"; gap $((3 << 30)); refuses "$LD" -shared far.o -o bad.so
has 'far\.o' "$ERR"; has far_away "$ERR"; [ ! -e bad.so ] || fail "left an output"
HELD="an unreachable target is refused, naming the file and the symbol"
