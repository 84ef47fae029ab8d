#!/usr/bin/env bash
# The less common relocations of the psABI, and the range of each narrow one.
. "$(dirname "$0")/../parts/prelude.sh"
use host
asm values <<<'.globl small, sized; small = 0x7f; .data; .type sized, @object; sized: .fill 24; .size sized, 24'
asm table <<'E'
.data; .globl table
table: .quad sized@SIZE + 1; .long sized@SIZE - 1, 0; .byte small + 1; .fill 7; .word small + 2; .fill 6; .long small + 3, 0
  .reloc ., R_X86_64_NONE, sized; .quad 9
  .reloc ., R_X86_64_PC64, next; .quad 0; .reloc ., R_X86_64_PC32, next; .quad 0
  .reloc ., R_X86_64_PC16, next; .quad 0; .reloc ., R_X86_64_PC8, next; .quad 0
.globl next; .hidden next; next:
.text; .globl by_gotoff, by_got64, by_got32, by_pltoff
by_gotoff: lea _GLOBAL_OFFSET_TABLE_(%rip), %rax; movabs $next@GOTOFF, %rdx; add %rdx, %rax; ret
by_got64: lea by_got64(%rip), %rax; movabs $_GLOBAL_OFFSET_TABLE_ - by_got64, %rdx; add %rdx, %rax
  movabs $next@GOT, %rdx; mov (%rax, %rdx), %rax; ret
by_got32: lea _GLOBAL_OFFSET_TABLE_(%rip), %rax; mov next@GOT(%rax), %rax; ret
by_pltoff: lea _GLOBAL_OFFSET_TABLE_(%rip), %rax; movabs $puts@PLTOFF, %rdx; add %rdx, %rax; jmp *%rax
E
c main <<'E'
extern long table[]; void *by_gotoff(), *by_got64(), *by_got32();
int main(void) {
  for (int i = 0; i < 10; i++) printf("%ld ", table[i]);
  void *next = table + 10;
  by_pltoff(by_gotoff() == next && by_got64() == next && by_got32() == next ? "equal" : "wrong");
}
E
for kind in "${KINDS[@]}"; do step "$kind"; runs "25 23 128 129 130 9 32 24 16 8 equal" "$kind" main.o table.o values.o; done

# fits TYPE GOOD BAD
fits() {
  step "R_X86_64_$1 with $2 and $3"; asm field <<<".data; .reloc ., R_X86_64_$1, value; .quad 0"
  ld start.o field.o --defsym=value="$2" -o out
  rejects "field.o:\\(.data\\+0x0\\): relocation R_X86_64_$1 out of range: .* is not in \\[.*references 'value'" \
    "$LD" start.o field.o --defsym=value="$3" -o out
}
fits 8 255 256; fits 8 -128 -129; fits 16 65535 65536; fits 16 -32768 -32769
fits 32 0xffffffff 0x100000000; fits 32 0 -1; fits 32S 0x7fffffff 0x80000000; fits 32S -0x80000000 -0x80000001
fits PC32 0x7fffffff 0x90000000
step "--noinhibit-exec"; warns 'out of range' "$LD" start.o field.o --defsym=value=0x90000000 --noinhibit-exec -o kept; [ -s kept ]
step "a type that does not exist"; asm field <<<'.data; .quad value'
printf '\310' | dd of=field.o bs=1 seek=$(($(section_column field.o .rela.data 4) + 8)) conv=notrunc status=none
rejects 'unknown relocation \(200\)' "$LD" start.o field.o --defsym=value=1 -o out
HELD="sizes, GOT offsets and narrow fields are right, and each overflow is refused"
