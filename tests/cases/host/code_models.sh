#!/usr/bin/env bash
# The medium and large models keep big data out of the way of small code.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c small -fPIE <<<'int near = 1, near_zero; int small(void) { return near + near_zero; }'
cat > big.c <<'E'
char zeroes[3L << 30], filled[70000] = {2}; const char constant[70000] = {3}; int small(void);
int main(int n) { printf("%d\n", small() + filled[n - 1] + constant[n - 1] + zeroes[(3L << 30) - n]); }
E
for kind in -no-pie -pie; do
  step "medium, $kind"; c big -mcmodel=medium -fPIE < big.c; runs 6 "$kind" big.o small.o
  step "large, $kind"; clang_c big -mcmodel=large -fPIE < big.c; runs 6 "$kind" big.o small.o
done
step "large sections stand outside the small ones"
same "$(section_order app '\.l?(rodata|data|bss)|\.text')" ".lrodata .rodata .text .data .bss .ldata .lbss"
has '^\.lbss NOBITS .* WAl ' "$(sections app)"
step "-z lrodata-after-bss"; runs 6 -no-pie big.o small.o -Wl,-z,lrodata-after-bss; holds "$(section_address app .lrodata) > $(section_address app .bss)"
step "a library"; c big -mcmodel=large -fPIC <<<'int small(void), v = 5; int main(void) { printf("%d\n", small() + v); }'
library big big.o; runs 6 small.o -lbig
step "sections per symbol fold"; c big -mcmodel=medium -fdata-sections < big.c; runs 6 big.o small.o
lacks '^\.l(data|bss|rodata)\.' "$(sections app)"
step "a GOT load that would not reach stays a load"
asm far <<<'.globl far; far: mov end@GOTPCREL(%rip), %rax; movzbl (%rax), %eax; ret
  .section .lbss,"awl",@nobits; .zero 0xc0000000; .globl end; .hidden end; end: .zero 1'
c main <<<'int main(void) { printf("%d\n", far()); }'; runs 0 main.o far.o; runs 0 -no-pie main.o far.o
HELD="3 GiB of data links and runs beside small-model code"
