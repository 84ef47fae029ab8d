#!/usr/bin/env bash
# Weak definitions give way, and weak references may stay unresolved.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main -fPIC <<<'__attribute__((weak)) int f(void); extern int v __attribute__((weak)); int *p = &v;
  int main(void) { printf("%d %d %d\n", f ? f() : -1, &v ? v : -1, p != 0); }'
for n in 1 2; do c weak$n -fPIC <<<"__attribute__((weak)) int v = $n; __attribute__((weak)) int f(void) { return $n; }"; done
c strong -fPIC <<<'int v = 3; int f(void) { return 3; }'; library strong strong.o; ar rc strong.a strong.o
for kind in "${KINDS[@]}"; do step "undefined, $kind"; runs "-1 -1 0" "$kind" main.o; done
step "the first weak one wins"; runs "2 2 1" main.o weak2.o weak1.o
step "a strong one wins"; runs "3 3 1" main.o weak1.o strong.o weak2.o
step "but not from a library or an archive"; runs "1 1 1" main.o -lstrong weak1.o; runs "1 1 1" main.o weak1.o strong.a
step "a weak reference loads no member"; runs "-1 -1 0" main.o strong.a; runs "-1 -1 0" strong.a main.o
step "and keeps no library"; runs "-1 -1 0" main.o -Wl,--as-needed -lstrong; same "$(needed app)" libc.so.6
has 'WEAK DEFAULT UND f$' "$(dynamic_symbols app)"
step "a reference to a library stays weak"; runs "3 3 1" main.o -lstrong; has 'FUNC WEAK DEFAULT UND f$' "$(dynamic_symbols app)"
step "unless another is strong"; c user -fPIC <<<'int g(void) { return f(); }'
runs "3 3 1" main.o user.o -lstrong; has 'FUNC GLOBAL DEFAULT UND f$' "$(dynamic_symbols app)"
rejects 'undefined symbol: f' "${GCC[@]}" main.o user.o
step "the loader may still find it"; runs "-1 -1 0" main.o; prints "3 3 1" env LD_PRELOAD=./libstrong.so ./app
runs "-1 -1 0" -no-pie main.o -Wl,-z,dynamic-undefined-weak; has '^3 3 ' "$(LD_PRELOAD=./libstrong.so ./app)"
step "-z nodynamic-undefined-weak"; runs "-1 -1 0" main.o -Wl,-z,nodynamic-undefined-weak
prints "-1 -1 0" env LD_PRELOAD=./libstrong.so ./app
step "in a library"; library main main.o -Wl,-z,defs; runs "-1 -1 0" -lmain; runs "3 3 1" -lmain strong.o
step "hidden and weak"; c hidden -fPIC <<<'__attribute__((weak, visibility("hidden"))) int f(void); int main(void) { printf("%d\n", f ? f() : -1); }'
runs -1 hidden.o -lstrong; library hidden hidden.o; lacks ' f$' "$(dynamic_symbols libhidden.so)"; runs -1 -lhidden -lstrong
step "code for fixed addresses"; c fixed -fno-pic <<<'__attribute__((weak)) int f(void); int main(void) { printf("%d\n", f ? f() : -1); }'
runs -1 -no-pie fixed.o; runs -1 -static fixed.o; runs 3 -no-pie fixed.o -lstrong
HELD="weak symbols resolve as in lld, at link time and at load time"
