#!/usr/bin/env bash
# What a script says takes effect or is refused, and each mistake is reported once.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny

step "SORT around a file pattern"
for name in c a b; do printf '.section list,"a"\n.ascii "%s"\n' $name | clang -c -x assembler - -o $name.o; done
echo 'SECTIONS { list : { KEEP(SORT(*)(list)) } } INSERT AFTER .text;' > sorted.ld
"$LD" start.o answer.o c.o a.o b.o -T sorted.ld -o app; answers ./app
has ' abc$' "$(readelf -p list app)"

step "more overlaid sections than operators may nest"
{ echo 'SECTIONS { . = 0x10000; .text : { *(.text*) } OVERLAY 0x20000 : {'
  for number in {1..300}; do echo ".part$number { . += $number; }"; done
  echo '} after = .; }'; } > overlay.ld
"$LD" start.o answer.o -T overlay.ld -o app
has "^0*$(printf %x $((0x20000 + 300))) . after" "$(nm app)"

step "assignments where no address is known"
echo 'MEMORY { x = 1; ram : o = 0, l = 1M }' > memory.ld; echo 'OVERWRITE_SECTIONS { x = 1; }' > overwrite.ld
for script in memory.ld overwrite.ld; do refuses "$LD" start.o answer.o -T $script; has "$script:1" "$ERR"; done

step "a version script that names what nothing defines"
echo 'V1 { absent; };' > versions
refuses "$LD" -shared answer.o --version-script=versions; prints 1 grep -c 'symbol not defined' <<<"$ERR"

step "lists that a generator left empty"
echo '# nothing' > empty
for option in version-script dynamic-list; do rejects 'empty:[12]: unexpected EOF' "$LD" -shared answer.o --$option=empty; done

step "errors in values name their place"
printf '\nx = 1 / 0;\n' > zero.ld; rejects 'zero.ld:2: division by zero' "$LD" start.o answer.o zero.ld
echo 'x = x + 1;' > circle.ld; rejects 'symbol x keeps changing' "$LD" start.o answer.o circle.ld

step "--retain-symbols-file hides the rest"
echo answer > keep; "$LD" -shared answer.o --retain-symbols-file=keep -o lib.so
prints answer nm -Dj lib.so; has ' t spare' "$(nm lib.so)"
HELD="files are sorted, overlays are of any length, and stray assignments are refused"
