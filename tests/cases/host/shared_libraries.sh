#!/usr/bin/env bash
# What a program exports to its libraries, what it needs, and what they may leave undefined.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c back -fPIC <<<'int callback(void); int f(void) { return callback(); }'; library back back.o
c main <<<'int callback(void) { return 4; } int private_function(void) {} int main(void) { printf("%d\n", f()); }' -ffunction-sections
step "what a library refers to is exported, and kept"; runs 4 main.o -lback -Wl,--gc-sections; same "$(exports app)" callback
step "what a library also defines is exported"
c both -fPIC <<<'int callback(void) { return 5; } int f(void) { return callback(); }'; library both both.o; runs 4 main.o -lboth
step "-E"; runs 4 main.o -lback -Wl,-E,--gc-sections; has 'main private_function' "$(exports app)"
runs 4 main.o -lback -rdynamic -Wl,--no-export-dynamic; same "$(exports app)" callback

c only <<<'int main(void) { printf("%d\n", f()); }'
step "a library's undefined symbol"; rejects 'undefined reference: callback' "${GCC[@]}" only.o -lback; has libback.so "$ERR"
for option in --allow-shlib-undefined --unresolved-symbols=ignore-in-shared-libs --unresolved-symbols=ignore-all; do
  silent "${GCC[@]}" only.o -lback -Wl,$option
done
library user only.o -lback; rejects callback "${GCC[@]}" -shared only.o -lback -Wl,--no-allow-shlib-undefined
step "is not reported if its own needs are unknown"; c callback -fPIC <<<'int callback(void) { return 6; }'
library callback callback.o; library whole back.o -lcallback; runs 6 only.o -lwhole
step "and a hidden definition does not satisfy it"; c hidden -fvisibility=hidden <<<'int callback(void) { return 7; }'
rejects "non-exported symbol 'callback'" "${GCC[@]}" only.o hidden.o -lback
step "a library's needs are not searched"; c direct <<<'int main(void) { return callback(); }'
rejects 'undefined symbol: callback' "${GCC[@]}" direct.o -lwhole

step "--as-needed"; runs 5 only.o -Wl,--as-needed -lboth -lcallback -lm; same "$(needed app)" "libboth.so libc.so.6"
step "named twice, once without it"; runs 5 only.o -lboth -Wl,--as-needed -lm -Wl,--no-as-needed -lm; has libm.so "$(needed app)"
step "a dead reference needs nothing"; c dead <<<'int dead(void) { return f(); }'; c hello <<<'int main(void) { puts("hi"); }'
runs hi hello.o dead.o -Wl,--gc-sections,--as-needed -lboth; same "$(needed app)" libc.so.6; lacks ' f$' "$(dynamic_symbols app)"
step "the first library wins over a later archive"; ar rc callback.a callback.o; c show <<<'int main(void) { printf("%d\n", callback()); }'
runs 5 show.o -lboth callback.a; runs 6 show.o callback.a -lboth
step "a library without .symtab or section names in use"; strip libboth.so; runs 5 only.o -lboth
HELD="exports, DT_NEEDED and unresolved references follow lld"
