#!/usr/bin/env bash
# Unwinding through programs and libraries, and the tables behind it.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cxx thrower -O1 -fPIC -ffunction-sections <<<'struct Guard { ~Guard() { printf("unwound "); } }; inline void shared() { Guard g; throw 7; }
  void dead() { try { shared(); } catch (char) {} } void thrower() { shared(); }'
MAIN='struct Guard { ~Guard() { printf("unwound "); } }; inline void shared() { Guard g; throw 7; } void thrower();
  int main(int n, char **) { try { if (n > 5) shared(); thrower(); } catch (int v) { printf("%d\n", v); } }'
cxx main -fPIE -ffunction-sections <<<"$MAIN"; cxx fixed -fno-pic <<<"$MAIN"; cxx large -mcmodel=large -fno-pic -fno-dwarf2-cfi-asm <<<"$MAIN"
for kind in -no-pie -pie -static -static-pie; do step "$kind"; runs "unwound 7" "$kind" main.o thrower.o -lstdc++ -Wl,--gc-sections; done
lacks 'gcc_except_table\.' "$(sections app)"
step "across a library"; library t thrower.o -lstdc++; runs "unwound 7" main.o -lt -lstdc++; runs "unwound 7" -no-pie fixed.o -lt -lstdc++
step "8-byte pointers"; runs "unwound 7" -no-pie large.o thrower.o -lstdc++
step "folded"; runs "unwound 7" main.o thrower.o -lstdc++ -Wl,--icf=all
step "through -r"; ld -r main.o thrower.o -o both.o; runs "unwound 7" both.o -lstdc++ -Wl,--gc-sections
step "clang's unwind section type"; clang++ -include stdio.h -c -x c++ - -o clang.o <<<"$MAIN"; runs "unwound 7" clang.o thrower.o -lstdc++
same "$(section_order app '.eh_frame')" .eh_frame

for n in 1 2 3; do asm f$n <<<".section .text.$((4 - n)),\"ax\"; .globl f$n; f$n: .cfi_startproc; ret; .cfi_endproc"; done
records() { readelf --debug-dump=frames out | grep -c " $1"; }
step "equal CIEs merge"; ld -shared --eh-frame-hdr --sort-section=name f1.o f2.o f3.o -o out; same "$(records CIE) $(records FDE)" "1 3"
step "the search table is sorted"; has GNU_EH_FRAME "$(segments out)"
same "$(llvm-readobj --unwind out | sed -n '/EHFrameHeader/,/^}/s/.*initial_location: //p' | decimal | xargs)" "$(nm -n out | awk '/ f/ { print $1 }' | decimal | xargs)"
step "dead functions lose their records"; ld -e f2 --gc-sections f1.o f2.o f3.o -o out; same "$(records FDE)" 1; lacks GNU_EH_FRAME "$(segments out)"
step "a record that overruns"; asm bad <<<'.section .eh_frame,"a",@unwind; .long 100, 0'; rejects 'bad.o:\(.eh_frame' "$LD" start.o bad.o
HELD="exceptions unwind in every kind of output"
