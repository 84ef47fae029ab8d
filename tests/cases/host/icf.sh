#!/usr/bin/env bash
# Identical code folding joins only what cannot be told apart.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cat > unit.c <<'E'
#define F __attribute__((noinline)) int
volatile int x, y; const int table1[2] = {1, 2}, table2[2] = {1, 2}; int data1 = 1, data2 = 1;
F leaf1(void) { return x; } F leaf2(void) { return x; } F differs(void) { return y; }
F caller1(void) { return leaf1() + 1; } F caller2(void) { return leaf2() + 1; } F caller3(void) { return differs() + 1; }
F even(int), odd(int); F even(int n) { return n ? odd(n - 1) ^ x : 5; } F odd(int n) { return n ? even(n - 1) ^ x : 5; }
F text1(void) { return puts("a"); } F text2(void) { return puts("a"); } F text3(void) { return puts("b"); }
F taken1(void) { return 9; } F taken2(void) { return 9; } void *volatile pointers[] = {taken1, taken2};
int main(void) { printf("%d %d\n", caller1() + caller2() + caller3() + even(3), pointers[0] == pointers[1]); }
E
clang_c unit -O1 -g -fPIC -fno-semantic-interposition -ffunction-sections -fdata-sections < unit.c
folded() { same "$(address app "$1")" "$(address app "$2")"; }
apart() { holds "$(address app "$1") != $(address app "$2")"; }
step "all"; runs "8 1" unit.o -Wl,--icf=all; folded leaf1 leaf2; folded caller1 caller2; folded even odd; folded text1 text2
apart leaf1 differs; apart caller1 caller3; apart text1 text3; apart data1 data2; folded table1 table2
step "safe"; runs "8 0" unit.o -Wl,--icf=safe; folded caller1 caller2; lacks addrsig "$(sections app)"
step "exported addresses matter"; runs "8 0" unit.o -Wl,--icf=safe,-E; apart leaf1 leaf2
runs "8 1" unit.o -Wl,--icf=all,-E; apart table1 table2
runs "8 1" unit.o -Wl,--icf=all,-E,--ignore-data-address-equality; folded table1 table2
step "safe, without a table of addresses"; c plain -O1 -ffunction-sections < unit.c; runs "8 0" plain.o -Wl,--icf=safe; apart leaf1 leaf2
step "--keep-unique"; runs "8 0" unit.o -Wl,--icf=all,--keep-unique=taken2; folded leaf1 leaf2
step "none"; runs "8 0" unit.o -Wl,--icf=all,--icf=none; apart leaf1 leaf2
step "--print-icf-sections"; listing=$(glink unit.o -Wl,--icf=all,--print-icf-sections)
has '^selected section unit.o:\(.text.leaf1\)' "$listing"; has '^  removing identical section unit.o:\(.text.leaf2\)' "$listing"
step "calls that can be preempted differ"; c lib -O1 -fPIC -ffunction-sections < unit.c; glink -shared lib.o -Wl,--icf=all -o app; apart caller1 caller2
step "alignment is kept"; asm two <<<'.section .text.a,"ax"; a: ret; .section .text.b,"ax"; .p2align 8; b: ret
  .section named1,"ax"; c: nop; .section named2,"ax"; d: nop'
ld start.o two.o --icf=all -o app; folded a b; holds "$(address app a) % 256 == 0"; apart c d
step "handlers differ"; cxx catches -O1 -ffunction-sections <<<'__attribute__((noipa)) void t() { throw 1; }
  __attribute__((noipa)) int a() { try { t(); } catch (char) { return 1; } catch (...) {} return 2; }
  __attribute__((noipa)) int b() { try { t(); } catch (int) { return 1; } catch (...) {} return 2; } int main() { printf("%d%d\n", a(), b()); }'
runs 21 catches.o -lstdc++ -Wl,--icf=all
step "local C++ names go with their code"
cxx instances -O1 -fno-ipa-icf -ffunction-sections <<<'volatile int x; template <int> __attribute__((noipa)) static int get() { return x; }
  int main() { printf("%d\n", get<1>() + get<2>()); }'
instances() { symbols app | grep -c _Z3getILi; }
runs 0 instances.o -Wl,--icf=all; same "$(instances)" 1
runs 0 instances.o -Wl,--icf=all,--discard-none; same "$(instances)" 2
HELD="equal functions fold, through calls and cycles, and nothing else does"
