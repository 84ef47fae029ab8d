#!/usr/bin/env bash
# GNU ld's own built-in scripts, which projects copy and edit, link working programs and libraries.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cxx main -fPIC <<<'thread_local int t = 1; struct S { S() { t++; } } s; int main() { try { throw t; } catch (int v) { printf("%d\n", v); } }'
builtin_script() { ld.bfd --verbose "$@" | sed '1,/^=====/d; /^=====/,$d' > default.ld; }
step "a program"; builtin_script; runs 2 -no-pie main.o -lstdc++ -T default.ld
step "collected"; runs 2 -no-pie main.o -lstdc++ -T default.ld -Wl,--gc-sections
step "PIE"; builtin_script -pie; runs 2 main.o -lstdc++ -T default.ld
step "a library"; builtin_script -shared; library main main.o -lstdc++ -T default.ld; runs 2 -lmain
HELD="the scripts of GNU ld give programs that run"
