#!/usr/bin/env bash
# Version scripts by the rules of GNU ld: dead names, patterns that overlap, and the symbols that name versions.
. "$(dirname "$0")/../parts/prelude.sh"
use gnu
c a -fPIC <<<'int api_open(void) { return 7; } int api_inner(void) { return 1; } int other(void) { return 2; }'
c main <<<'int main(void) { printf("%d\n", api_open()); }'
with() { echo "$1" > v.map; silent "${GCC[@]}" -shared a.o -Wl,--version-script=v.map,--fatal-warnings "${@:2}" -o liba.so; }

step "a dead name"; with 'V1 { global: api_open; long_gone; local: *; };'; runs 7 main.o -la
rejects long_gone "$LD" -shared a.o --version-script v.map --no-undefined-version -o b.so
step "a dead local name"; with 'V1 { global: api_open; local: long_gone; *; };' -Wl,--no-undefined-version
step "a glob that exports beats a later one that hides"
with 'V1 { global: api_*; }; V2 { global: other; local: a*; };'; prints 'api_inner@@V1 api_open@@V1 other@@V2' exports liba.so
step "the last glob that exports wins"
with 'V1 { global: api_*; local: *; }; V2 { global: api_o*; };'; prints 'api_inner@@V1 api_open@@V2' exports liba.so
step "a glob that hides beats a lone star"
with 'V1 { global: *; }; V2 { local: api_i*; };'; prints 'api_open@@V1 other@@V1' exports liba.so
step "the first exact name wins, in silence"
with 'V1 { global: api_open; local: *; }; V2 { global: api_open; } V1;'; prints 'api_open@@V1' exports liba.so

step "each version has a symbol and its parents"
has '^0+ 0 OBJECT GLOBAL DEFAULT ABS V2' "$(dynamic_symbols liba.so)"; has 'Parent 1: V1' "$(readelf -V liba.so)"
runs 7 main.o -la
step "readelf prints that symbol with no version after it"
has ' ABS V1$' "$(readelf -W --dyn-syms liba.so)"; has ' ABS V2$' "$(readelf -W --dyn-syms liba.so)"

step "only a stated version's own node can hide it"
asm old <<<'.globl x, y; x: y: ret; .symver x, kept@@V2; .symver y, gone@@V3'
with 'V1 { local: kept; }; V2 { }; V3 { local: *; };' old.o; prints 'kept@@V2' exports liba.so

step "--default-symver"
with '{ global: api_open; local: *; };' -Wl,--default-symver,-soname,liba.so; prints 'api_open@@liba.so' exports liba.so
runs 7 main.o -la; has 'api_open@liba\.so' "$(nm -D app)"
with 'V1 { global: other; };' -Wl,--default-symver; prints 'api_inner@@liba.so api_open@@liba.so other@@V1' exports liba.so
HELD="the exports and their versions are those of GNU ld"
