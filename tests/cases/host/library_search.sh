#!/usr/bin/env bash
# How -l finds a file, and what DT_NEEDED then says.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int main(void) { printf("%d\n", f()); }'; for n in 1 2 3; do c f$n -fPIC <<<"int f(void) { return $n; }"; done
mkdir -p first root/usr/lib; library f f1.o; ar rc libf.a f2.o; ar rc first/libg.a f3.o; cp libf.so first/libh.so
step "shared before static"; runs 1 main.o -lf; same "$(needed app)" "libf.so libc.so.6"
for on in -Bstatic -dn -non_shared; do step "$on"; runs 2 main.o -Wl,$on -lf -Wl,-Bdynamic; done
step "--push-state"; runs 2 main.o -Wl,--push-state,-Bstatic -lf -Wl,--pop-state -lm; has libm.so "$(needed app)"
step "an exact name"; runs 2 main.o -l:libf.a
step "folders in order, wherever -L stands"; mkdir second; cp libf.so second/libg.so; runs 3 main.o -lg -Lfirst -Lsecond
step "a path is recorded as given"; runs 1 main.o first/libh.so; has '^first/libh.so ' "$(needed app)"
step "a soname is recorded once"; library named f1.o -Wl,-soname,libf.so; runs 1 main.o -lnamed ./libnamed.so -lf
same "$(needed app)" "libf.so libc.so.6"
step "--sysroot"; cp libf.a root/usr/lib/libr.a; asm use <<<'call f'
ld start.o use.o --sysroot=root -L=/usr/lib -lr -o out
step "a script inside the sysroot names files inside it"; echo 'GROUP(/usr/lib/libr.a)' > root/usr/lib/libs.so
ld start.o use.o --sysroot="$T/root" -L"$T/root/usr/lib" -ls -o out
step "not found"; rejects 'unable to find library -lnone' "$LD" start.o -lnone; rejects 'cannot open none.o' "$LD" none.o
step "a shared library in a static link"; rejects 'attempted static link of dynamic object' "$LD" -static start.o libf.so
step "libraries that an object asks for"; clang_c asks <<<'#pragma comment(lib, "g")'
runs 3 main.o asks.o -Lfirst; lacks deplibs "$(sections app)"
rejects 'undefined symbol: f' "${GCC[@]}" main.o asks.o -Lfirst -Wl,--no-dependent-libraries
rejects 'dependent library specifier: g' "$LD" start.o asks.o
step "--remap-inputs"; runs 3 main.o f1.o '-Wl,--remap-inputs=f1.*=f3.o'; runs 2 main.o f1.o f2.o -Wl,--remap-inputs=f1.o=/dev/null
step "another machine's file"; as --32 /dev/null -o i386.o; rejects 'i386.o.* incompatible' "$LD" start.o i386.o
step "a program is no input"; ld start.o -o program; rejects program "$LD" start.o program
HELD="libraries are found and recorded as in lld"
