#!/usr/bin/env bash
# What would only fail at run time is refused, and groups that gcc names by a local symbol survive -r.
# Differs from lld: it leaves the size of an undefined symbol to the loader.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c nested <<<'int call(int (*f)(void)) { return f(); } int main(void) { int v = 7; int get(void) { return v; } printf("%d\n", call(get)); }'
step "a trampoline on the stack"; rejects 'nested.o: requires an executable stack' "${GCC[@]}" nested.o
runs 7 nested.o -Wl,-z,execstack
step "-r passes the need on"; ld -r nested.o -o partial.o; rejects 'partial.o: requires an executable stack' "${GCC[@]}" partial.o
step "the size of an undefined symbol"; asm size <<<'.data; .quad outside@SIZE'
rejects "needs the size of undefined symbol 'outside'" "$LD" -shared size.o -o bad
step "constructor groups through -r"
cxx two <<<'template <int N> struct S { S() { printf("%d", N); } }; int main() { S<1> one; S<2> two; }'
ld -r two.o -o partial.o; runs 12 partial.o
HELD="executable stacks and unknown sizes are errors, and -r keeps each group's signature"
