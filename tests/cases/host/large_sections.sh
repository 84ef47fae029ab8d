#!/usr/bin/env bash
# Sections that are larger than a write task, or have more relocations than 16 bits count.
. "$(dirname "$0")/../parts/prelude.sh"
use host
step "tables that need no change, between sections that do"
sizes=(524287 524288 1600001 524289)
for number in "${!sizes[@]}"; do
  seq "$number" 1000000 > numbers; head -c "${sizes[number]}" numbers > "table$number"
  asm "table$number" <<<".section .tables.a, \"a\"; .p2align $number; .globl table$number; table$number: .incbin \"table$number\"
.section .tables.b, \"a\"; .globl distance$number; distance$number: .long table$number - ."
  echo "extern int distance$number; fwrite((char *)&distance$number + distance$number, 1, ${sizes[number]}, stdout);" >> prints
done
c print <<<"int main(void) { $(cat prints) }"
echo 'SECTIONS { .tables : { *(.tables.*) } } INSERT AFTER .text;' > tables.ld
for threads in 1 2 5; do
  glink print.o table?.o -Wl,-T,tables.ld,--build-id=sha1,--threads=$threads -o "app$threads"
  cmp app1 "app$threads"; cat table? | cmp - <("./app$threads")
done
step "one byte of such a table changes the build id"
printf x | dd of=table2.o bs=1 seek=800000 conv=notrunc status=none
glink print.o table?.o -Wl,-T,tables.ld,--build-id=sha1 -o changed
[ "$(notes changed | grep 'Build ID')" != "$(notes app1 | grep 'Build ID')" ] || fail "the same id"

step "relocations on both sides of 65536"
for count in 65535 65536 65537; do
  asm words <<<".data; .globl words, end; words: .rept $count; .quad end; .endr; end:"
  c count <<<'extern void *words[], *end[]; int main(void) { int n = 0; for (void **w = words; w != end; w++) n += *w == end; printf("%d\n", n); }'
  runs "$count" count.o words.o -pie
done

step "a pool of strings that spans tasks"
strings_of() { seq "$2" "$3" "$4" | awk -v name="$1" '
  { printf ".section .rodata.str1.1, \"aMS\", @progbits, 1\n.L%d: .asciz \"%0*d\"\n.data\n", $1, 1 + $1 % 90, $1 }
  NR == 1 { print ".globl " name "\n" name ":" } { print ".quad .L" $1 } END { print ".quad 0" }' | asm "$1"; }
strings_of even 0 2 60000; strings_of third 0 3 60000
c pool <<<'#include <stdlib.h>
extern char *even[], *third[];
int main(void) { int right = 0, shared = 0;
  for (int i = 0; even[i]; i++) right += atoi(even[i]) == 2 * i;
  for (int i = 0; third[i]; i++) right += atoi(third[i]) == 3 * i, shared += i % 2 == 0 && third[i] == even[3 * i / 2];
  printf("%d %d\n", right, shared); }'
for options in -O1 -O2 --gc-sections; do runs "50002 10001" pool.o even.o third.o "-Wl,$options"; done
HELD="every byte is in its place, at any number of threads"
