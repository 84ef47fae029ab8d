#!/usr/bin/env bash
# Packed, applied and implicit forms of dynamic relocations.
. "$(dirname "$0")/../parts/prelude.sh"
use host
asm table <<<'.data; .p2align 3; .globl table; table: .rept 200; .quad local; .endr; .fill 100, 8, 0; .quad local, 0, local
  .byte 0; .quad local; local: .long 0; .section .data.odd,"aw"; .byte 0; .quad local'
c main <<<'extern char *table[]; int main(void) { char *want = (char *)table + 303 * 8 + 9; int n = *(char **)(want - 8) == want;
  for (int i = 0; i < 303; i++) n += table[i] == want; printf("%d\n", n); }'
step "plain"; runs 203 main.o table.o; lacks RELR "$(dynamic app)"
for kind in -pie -static-pie; do step "packed, $kind"; runs 203 "$kind" main.o table.o -Wl,-z,pack-relative-relocs; done
runs 203 main.o table.o -Wl,-z,pack-relative-relocs; has '\(RELRENT\) 8' "$(dynamic app)"; holds "$(section_size app .relr.dyn) < 128"
has GLIBC_ABI_DT_RELR "$(readelf -V app)"; same "$(relocations app | grep -c R_X86_64_RELATIVE)" 2
step "--pack-dyn-relocs"; ld -shared table.o --pack-dyn-relocs=relr -o out; has '^\.relr\.dyn RELR' "$(sections out)"
ld -shared table.o -z pack-relative-relocs -z nopack-relative-relocs -o out; lacks RELR "$(dynamic out)"
step "nothing to pack"; ld -shared start.o -z pack-relative-relocs -o out; lacks RELR "$(dynamic out)"
asm one <<<'.data; local: .quad local + 1, outside + 2'
stored() { ld -shared one.o "$@" -o out; words out .data; }
step "words are left zero"; same "$(stored)" "0 0"; has 'R_X86_64_64 0+ outside \+ 2' "$(relocations out)"
step "--apply-dynamic-relocs"; same "$(stored --apply-dynamic-relocs)" "$(printf '%x 2' $(($(address out local) + 1)))"
step "-z rel"; same "$(stored -z rel)" "$(printf '%x 2' $(($(address out local) + 1)))"; has '\(RELENT\) 16' "$(dynamic out)"; has '^\.rel\.dyn REL ' "$(sections out)"
HELD="every pointer is relocated in each encoding"
