#!/usr/bin/env bash
# Scripts that stand in for libraries, and commands outside SECTIONS.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int main(void) { printf("%d\n", f()); }'; c f -fPIC <<<'int f(void) { return g(); }'; c g -fPIC <<<'int g(void) { return 4; }'
mkdir sub; ar rc sub/libgee.a g.o; library f f.o; c spare <<<'int spare;'; library spare spare.o; ar rc spare.a spare.o
with() { step "$1"; echo "$1" > libscript.so; runs 4 main.o -lscript "${@:2}"; }
with '/* GNU ld script */ OUTPUT_FORMAT(elf64-x86-64) GROUP ( f.o sub/libgee.a )'
with 'OUTPUT_FORMAT("elf64-x86-64", "elf64-x86-64", "elf64-x86-64") OUTPUT_ARCH(i386:x86-64) INPUT("f.o" g.o);'
with 'SEARCH_DIR(sub) INPUT(f.o -lgee)'; with 'INPUT(f.o libgee.a)' -Lsub
with 'GROUP(g.o AS_NEEDED(-lf -lspare))'; same "$(needed app)" "libf.so libc.so.6"
with 'INPUT(f.o g.o spare.a) EXTERN(spare)'; has ' spare$' "$(symbols app)"
with 'INPUT(g.o) f = g;'; with 'INPUT(g.o) PROVIDE(f = g); PROVIDE(g = absent); PROVIDE(unused = 1);'; lacks unused "$(symbols app)"
with 'INPUT(g.o) PROVIDE_HIDDEN(f = g); HIDDEN(h = 1);' -rdynamic; lacks ' [fh]$' "$(dynamic_symbols app)"
echo 'INPUT(g.o)' > sub/more.ld; with 'INCLUDE more.ld INPUT(f.o)' -Lsub
step "beside the script"; echo 'INPUT(libgee.a)' > sub/beside.ld; runs 4 main.o f.o sub/beside.ld
step "an empty file"; : > empty; runs 4 main.o f.o g.o empty
step "ENTRY and OUTPUT"; echo 'ENTRY(g) OUTPUT(named)' > entry.ld; ld start.o g.o -T entry.ld; same "$(entry named)" "$(address named g)"
ld start.o g.o -T entry.ld -e _start -o out; same "$(entry out)" "$(address out _start)"
step "--default-script"; echo 'a = 1;' > a.ld; echo 'b = 2;' > b.ld; ld start.o --default-script=a.ld -o out; same "$(address out a)" 1
ld start.o -dT a.ld -T b.ld -o out; lacks ' a$' "$(symbols out)"
refused() { step "$2"; echo "$2" > bad.ld; rejects "$1" "$LD" start.o bad.ld; }
refused 'bad.ld:2: unknown directive: NONSENSE' $'\nNONSENSE(x)'; refused 'bad.ld:1: unable to find absent.o' 'INPUT(absent.o)'
refused 'unclosed comment' '/* INPUT'; refused 'too small' 'ASSERT(1 > 2, "too small")'; refused 'division by zero' 'a = 1 / 0;'
refused 'cycle' 'INCLUDE bad.ld'
HELD="input scripts find files and define symbols, and errors give the line"
