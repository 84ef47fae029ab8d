#!/usr/bin/env bash
# Shared libraries by the rules of GNU ld: which are needed, and what follows from those that they name.
. "$(dirname "$0")/../parts/prelude.sh"
use gnu
c back -fPIC <<<'int back(void) { return 6; }'
c front -fPIC <<<'int front(void) { return back(); }'
c main <<<'int main(void) { printf("%d\n", front()); }'
library back back.o; library front front.o

step "--as-needed keeps a library that another uses and does not name"
runs 6 main.o -Wl,--as-needed -lfront -lback; prints 'libfront.so libback.so libc.so.6' needed app
step "but not one that it names"
library whole front.o -lback; runs 6 main.o -Wl,--as-needed -lwhole -lback; prints 'libwhole.so libc.so.6' needed app
step "nor one that only an unneeded library uses, whose references go unchecked"
c idle <<<'int main(void) { puts("idle"); }'
runs idle idle.o -Wl,--as-needed -lfront -lback; prints libc.so.6 needed app
runs idle idle.o -Wl,--as-needed -lfront
step "a reference from collected code counts"
c hello -fPIC <<<'__attribute__((constructor)) static void greet(void) { puts("hello"); } void anchor(void) {}'
c user -ffunction-sections <<<'void unused(void) { anchor(); } int main(void) {}'
library hello hello.o; runs hello user.o -Wl,--gc-sections,--as-needed -lhello

step "a program exports what a library's library calls"
mkdir deep; glink -shared front.o -o deep/libdeep.so
c middle -fPIC <<<'int middle(void) { return front(); }'
c top <<<'int back(void) { return 9; } int main(void) { printf("%d\n", middle()); }'
library middle middle.o -Ldeep -ldeep "-Wl,-rpath,\$ORIGIN/deep"; runs 9 top.o -lmiddle
prints 'libmiddle.so libc.so.6' needed app
step "found by -rpath-link"
library middle middle.o -Ldeep -ldeep; glink top.o -lmiddle -Wl,-rpath-link,deep -o app
LD_LIBRARY_PATH=$T:deep prints 9 ./app

step "--copy-dt-needed-entries"
c both <<<'int main(void) { printf("%d\n", front() + back()); }'
refuses "${GCC[@]}" both.o -lwhole -o app
runs 12 both.o -Wl,--copy-dt-needed-entries -lwhole; has libback.so "$(needed app)"

step "LD_RUN_PATH is the default for -rpath"
LD_RUN_PATH=$T glink main.o -lfront -lback -o app; LD_LIBRARY_PATH='' prints 6 ./app
LD_RUN_PATH=$T glink main.o -lwhole -Wl,-rpath,/given -o app; has 'path: \[/given\]' "$(dynamic app)"
step "a call that LTO adds comes from libgcc.a, and not from an --as-needed libgcc_s.so"
gcc -O2 -flto -fPIC -c -x c - -o bits.o <<<'int bits(unsigned long word) { return __builtin_popcountl(word); }'
library bits -O2 -flto bits.o; lacks libgcc_s "$(readelf -d libbits.so)"; has ' t __popcountdi2' "$(nm libbits.so)"
c counter <<<'int bits(unsigned long); int main(void) { printf("%d\n", bits(0xf0f)); }'; runs 8 counter.o -lbits
HELD="programs get the libraries and exports that GNU ld gives them"
