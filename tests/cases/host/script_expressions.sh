#!/usr/bin/env bash
# The operators and functions of script expressions.
. "$(dirname "$0")/../parts/prelude.sh"
use host
asm data <<<'.data; .p2align 4; .globl datum; datum: .fill 24'
checks=(
  '1 + 2 * 3:7' '(1 + 2) * 3:9' '7 / 2 + 7 % 4:6' '1 << 4 >> 2:4' '6 & 3 | 8:10' '6 ^ 3:5' '10 - 3 - 2:5' '-1 + 3:2' '~0 & 0xff:255' '!0 + !5:1'
  '1 < 2 && 2 <= 2:1' '1 > 2 || 3 >= 4:0' '1 == 1:1' '1 != 1:0' '0 ? 1 : 0 ? 2 : 3:3' '2K + 1M:1050624' '0x10 + 10h:32' '2*3+1:7'
  'MAX(3, 9) + MIN(3, 9):12' 'ALIGN(17, 16):32' 'LOG2CEIL(9):4' 'DEFINED(datum) + DEFINED(absent):1' 'DEFINED(absent) ? absent : 6:6'
  'SIZEOF(.data):24' 'ALIGNOF(.data):16' 'ADDR(.data):4194304' 'LOADADDR(.data):4194304' 'ABSOLUTE(datum) + 1:4194305' 'later:4194328'
  'CONSTANT(MAXPAGESIZE) + CONSTANT(COMMONPAGESIZE):8192' 'SEGMENT_START("text-segment", 5):5' 'SIZEOF_HEADERS > 64:1' '"quoted name":3'
)
{
  echo '"quoted name" = 3;'
  for i in "${!checks[@]}"; do echo "v$i = ${checks[i]%:*};"; done
  echo 'SECTIONS { . = 0x300000; .text : { *(.text) } . = 0x400000; .data : { *(.data) } later = .; }'
  echo 'sum = 1; sum += 5; sum *= 4; sum -= 4; sum /= 2; sum <<= 2; sum >>= 1; sum |= 1; sum &= 0x1d;'
} > all.ld
ld start.o data.o -T all.ld -o out; table=$(symbols out)
for i in "${!checks[@]}"; do step "${checks[i]%:*}"; same "$(awk -v name="v$i" '$7 == name { print $1 }' <<<"$table" | decimal)" "${checks[i]##*:}"; done
step "compound assignments"; same "$(address out sum)" 21
step "relative or absolute"; same "$(section_of out later)" .data; same "$(section_of out v0)" '*ABS*'; same "$(section_of out v27)" '*ABS*'
HELD="${#checks[@]} expressions have lld's values"
