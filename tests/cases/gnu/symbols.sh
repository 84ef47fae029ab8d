#!/usr/bin/env bash
# Which definition a name gets under the rules of GNU ld.
. "$(dirname "$0")/../parts/prelude.sh"
use gnu
c main <<<'int main(void) { printf("%d\n", pick()); }'
for n in 1 2; do c pick$n -fPIC <<<"int pick(void) { return $n; }"; ar rc lib$n.a pick$n.o; done
library shared pick2.o
step "an archive before the reference yields to a later file"
runs 2 lib1.a main.o lib2.a; runs 2 lib1.a main.o -lshared
step "unless it is named again before that file"; runs 1 lib1.a main.o lib1.a lib2.a lib1.a
step "also for a reference within the later archive"
ar rc libboth.a pick2.o main.o; runs 2 lib1.a libboth.a
step "a group is open to its end, and groups nest"
runs 1 '-Wl,-(,-(' lib1.a '-Wl,-)' main.o '-Wl,-)' lib2.a
if is_offld; then
  step "where GNU ld would fail, lld's rule holds"; runs 1 lib1.a lib2.a main.o
  c pair <<<'int pick(void) { return 3; } int extra(void) { return 1; }'; ar rc libpair.a pair.o
  c sum <<<'int main(void) { printf("%d\n", pick() + extra()); }'; runs 4 libpair.a sum.o lib2.a
fi

step "a member's variable replaces a common symbol, and its function does not"
c common -fcommon <<<'int level; int main(void) { printf("%d\n", level); }'
c data <<<'int level = 5;'; ar rc libdata.a data.o; runs 5 common.o libdata.a
c code <<<'int level(void) { return 1; }'; ar rc libcode.a code.o; runs 0 common.o libcode.a

step "--wrap spares the file that defines the name"
c own <<<'int pick(void) { return 1; } int inner(void) { return pick(); }'
c wrap <<<'int __wrap_pick(void) { return 10 + __real_pick(); } int main(void) { printf("%d %d\n", pick(), inner()); }'
runs '11 1' wrap.o own.o -Wl,--wrap=pick

step "--gc-sections keeps what __start_ leads to"
c table <<<'__attribute__((section("table"), used)) static int second = 2;'
c walk <<<'__attribute__((section("table"))) int first = 1; extern int __start_table[], __stop_table[];
  int main(void) { printf("%d\n", first + (int)(__stop_table - __start_table)); }'
runs 3 walk.o table.o -Wl,--gc-sections; runs 2 walk.o table.o -Wl,--gc-sections,-z,start-stop-gc

step "--retain-symbols-file leaves the exports alone"
echo inner > kept; library own own.o -Wl,--retain-symbols-file=kept
prints 'inner pick' exports libown.so; has inner "$(symbols libown.so)"; lacks pick "$(symbols libown.so)"
HELD="names mean what they mean to GNU ld"
