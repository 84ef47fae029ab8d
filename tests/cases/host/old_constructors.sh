#!/usr/bin/env bash
# .ctors and .dtors join .init_array and .fini_array, since no current start file walks them.
# Differs from lld: it leaves them in .ctors and .dtors, where nothing runs them.
. "$(dirname "$0")/../parts/prelude.sh"
use host
unit() { clang_c "$1" -fPIC "${@:3}" <<<"__attribute__((constructor$2)) static void c1(void) { printf(\"+$1\"); }
  __attribute__((constructor$2)) static void c2(void) { printf(\"2\"); } __attribute__((destructor$2)) static void d(void) { printf(\"-$1\"); }"; }
unit a "" -fno-use-init-array; unit b "(3000)" -fno-use-init-array; unit c "(200)" -fno-use-init-array; unit n "(1000)"
c main <<<'int main(void) { printf("|"); }'
for kind in "${KINDS[@]}"; do step "$kind"; runs "+c2+n2+b2+a2|-a-b-n-c" "$kind" main.o a.o b.o c.o n.o -Wl,--gc-sections; done
step "through -r"; ld -r a.o b.o c.o -o abc.o; runs "+c2+n2+b2+a2|-a-b-n-c" main.o abc.o n.o
HELD="old and new constructors run once each, merged by priority"
