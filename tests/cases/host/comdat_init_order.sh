#!/usr/bin/env bash
# Inline and template state exists once and starts once; constructors and destructors run by priority
# across files; debug info for discarded COMDAT copies does not confuse line lookup.
. "$(dirname "$0")/../parts/prelude.sh"
cat > c.h <<'E'
extern "C" int printf(const char *, ...);
inline int &counter() { static int n; return n; }
template <class T> struct Once { static int v; };
template <class T> int Once<T>::v = (printf("once "), 5);
struct Say { const char *s; Say(const char *s) : s(s) { printf("%s ", s); } };
E
cat > a.cpp <<'E'
#include "c.h"
Say a2000 __attribute__((init_priority(2000))) ("2000"); Say a("a");
__attribute__((destructor(200))) static void d() { printf("d200"); }
int bump() { return ++counter() + Once<int>::v; }
E
cat > b.cpp <<'E'
#include "c.h"
Say b300 __attribute__((init_priority(300))) ("300"); Say b("b");
__attribute__((destructor(1000))) static void d() { printf("d1000 "); }
int bump();
int main() { bump(); printf("%d ", ++counter() + Once<int>::v); }
E
g++ -g -fPIC -c a.cpp; clang++ -g -fPIC -c b.cpp
step "one program from gcc and clang objects"
linkxx a.o b.o -Wl,--gc-sections -o app
prints "300 2000 a once b 7 d1000 d200" ./app
step "line lookup"
line() { llvm-addr2line -e app "0x$(llvm-nm app | awk -v s="$1" '$3 == s { print $1 }')"; }
has 'b\.cpp:5' "$(line main)"; has 'c\.h:2' "$(line _Z7counterv)"
HELD="one copy of inline state, numeric priority order both ways, correct line numbers"
