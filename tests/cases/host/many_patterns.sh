#!/usr/bin/env bash
# In a script with too many patterns to try one by one, the first that matches still decides.
. "$(dirname "$0")/../parts/prelude.sh"
use host
for n in {0..99}; do echo ".section .text.f$n, \"ax\"; .globl f$n; f$n: ret"; done | asm all
for n in {0..39}; do asm "part$n" <<<".data; .globl d$n; d$n: .byte 0"; done
step "rules for sections and for files"
{
  echo 'SECTIONS { .first : { *(.text.*7) } .text : {'
  for n in {99..0}; do echo "*(.text.f$n)"; done
  echo '} .data : {'
  for n in {39..20}; do echo "*part$n.o(.data)"; done
  echo '*part1?.o(.d*) part3.o(.*)'
  for n in {0..19}; do echo "*part$n.o(.data)"; done
  echo '} }'
} > order.ld
ld -shared all.o part{0..39}.o -T order.ld -o out.so
same "$(section_of out.so f17)" .first; same "$(order out.so 'f(1|10|11|98)')" "f98 f11 f10 f1"
same "$(order out.so 'd(0|3|12|20|39)')" "d39 d20 d12 d3 d0"
step "globs of a version script"
{ echo 'V { global:'; for n in {10..49}; do echo "unused$n*; *f$n;"; done; echo 'local: *; };'; } > many.map
ld -shared all.o --version-script=many.map -o out.so; same "$(exports out.so)" "$(echo f{10..49}@@V)"
HELD="sections and symbols go where a scan of the patterns puts them"
