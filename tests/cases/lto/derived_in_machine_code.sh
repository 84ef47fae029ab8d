#!/usr/bin/env bash
# With the check of virtual tables on, a class that only machine code derives keeps its own functions.
. "$(dirname "$0")/../parts/prelude.sh"
use host
echo 'struct Base { virtual int get(); }; Base *make();' > base.h
clang++ -O2 -flto -fwhole-program-vtables -include base.h -include stdio.h -c -x c++ - -o main.o \
  <<<'int Base::get() { return 1; } int main() { printf("%d\n", make()->get()); }'
cxx derived -fno-rtti -include base.h <<<'struct Derived : Base { int get() { return 2; } }; Base *make() { return new Derived; }'
step "the promise alone is taken at its word"
linkxx main.o derived.o -Wl,--lto-whole-program-visibility -o app; prints 1 ./app
step "with the check"
linkxx main.o derived.o -Wl,--lto-whole-program-visibility,--lto-validate-all-vtables-have-type-infos -o app; prints 2 ./app
HELD="the call stays virtual"
