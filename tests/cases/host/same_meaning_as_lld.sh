#!/usr/bin/env bash
# Real programs and libraries, linked by lld and by us, mean the same: see tests/compare/meaning.py.
. "$(dirname "$0")/../parts/prelude.sh"
use host startup
cxx library -O1 -g -fPIC -ffunction-sections -fdata-sections <<'E'
#include <map>
#include <stdexcept>
#include <string>
struct Shape { virtual ~Shape() {} virtual int area() const { throw std::domain_error("no area"); } };
struct Square : Shape { int area() const override { return 4; } };
thread_local int calls; static thread_local std::string last; int limit = 3; std::map<std::string, int> seen;
extern "C" __attribute__((weak)) void hook();
__attribute__((target_clones("avx2", "default"))) int twice(int v) { return 2 * v; }
Shape *make(const char *name) { if (hook) hook(); seen[last = name] = twice(++calls); return calls < limit ? new Square : new Shape; }
int area(const char *name) { return make(name)->area(); }
E
cat > main.cpp <<'E'
#include <iostream>
extern thread_local int calls; extern int limit; int area(const char *); int (*pointer)(const char *) = area;
int main() { try { while (limit) std::cout << pointer("a"); } catch (std::exception &e) { std::cout << calls << e.what(); } }
E
cxx pie -O1 -fPIE < main.cpp; cxx fixed -O1 -fno-pic < main.cpp; gcc -O1 -fPIE -c startup.c
echo 'V1 { extern "C++" { area*; }; limit; local: *; }; V2 { calls; } V1;' > map
mkdir lld; ln -s "$LLVM_BIN/ld.lld" lld/ld; mkdir expected
meaning() { python3 "$ROOT/tests/compare/meaning.py" "$@"; }
agree() {
  step "$*"; gcc -B lld -L. -Wl,--no-as-needed "${@:2}" -o "expected/$1"; glink "${@:2}" -o "$1"
  meaning "expected/$1" "$1" >&2 || fail "differs from lld"
}
for flags in -z,lazy --gc-sections,-Bsymbolic-functions,-z,now --version-script=map,--gc-sections,-z,pack-relative-relocs; do
  agree libx.so -shared library.o -lstdc++ -Wl,-soname,libx.so,$flags
  agree app pie.o -lx -lstdc++ -Wl,--as-needed -lm; prints "443no area" ./app
  agree app -no-pie fixed.o -lx -lstdc++; prints "443no area" ./app
done
agree app pie.o library.o -lstdc++ -rdynamic -Wl,--icf=all; prints "443no area" ./app
for kind in -static -static-pie; do agree app $kind startup.o -Wl,--gc-sections; prints "$STARTED" ./app; done

step "the comparison notices a call that goes astray"
call=$(code app main | sed -n 's/: call .*//p' | sed -n 1p | decimal)
at=$((call + 1 - $(section_address app .text) + $(section_column app .text 4))); cp app damaged
printf '\1\2' | dd of=damaged bs=1 seek=$at conv=notrunc status=none; rejects '^! main' meaning app damaged
step "and an extra export"; library y library.o; rejects '^\+ dynamic symbol' meaning libx.so liby.so
HELD="dynamic symbols, versions, relocation targets and segment rights equal lld's"
