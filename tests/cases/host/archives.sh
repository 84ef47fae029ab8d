#!/usr/bin/env bash
# Which members are loaded, from archives of every form.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int main(void) { printf("%d\n", a()); }'
c a <<<'int a(void) { return 1 + b(); }'; c b <<<'int b(void) { return 10 + c(); }'; c c <<<'int c(void) { return 100; }'
c other_c <<<'int c(void) { return 200; }'; c a_member_with_a_long_name <<<'int unused = 1;'; echo text > notes.txt
ar rc libac.a a_member_with_a_long_name.o c.o a.o; ar rc libb.a b.o; ar rc libother.a other_c.o
step "only what is needed"; runs 111 main.o -lac -lb; lacks unused "$(symbols app)"
step "order does not matter"; runs 111 -lb -lac main.o; runs 111 main.o -Wl,--start-group -lb -lac -Wl,--end-group
step "but the first archive wins"; runs 211 main.o -lother -lac -lb; runs 111 main.o -lac -lb -lother
step "an object overrides a member not yet loaded"; runs 211 other_c.o main.o -lac -lb
rejects 'duplicate symbol: c' "${GCC[@]}" main.o -lac -lb other_c.o; has 'libac.a' "$ERR"
step "--whole-archive"; runs 111 main.o -Wl,--whole-archive -lac -Wl,--no-whole-archive -lb -lother; has unused "$(symbols app)"
step "-u and its kin"
for option in -u,unused --undefined=unused '--undefined-glob=un?se*'; do
  runs 111 main.o -lac -lb "-Wl,$option"; has unused "$(symbols app)"
done
runs 111 main.o -lac -lb -Wl,-u,absent
step "the entry point loads a member"; ar rc start.a start.o; ld start.a -o bare; ./bare
step "--start-lib"; runs 111 main.o -Wl,--start-lib a.o b.o c.o other_c.o a_member_with_a_long_name.o -Wl,--end-lib; lacks unused "$(symbols app)"
step "thin"; mkdir sub; ar rcT sub/thin.a a.o b.o "$T/c.o"; runs 111 main.o sub/thin.a
ar rcT nested.a sub/thin.a; runs 111 main.o nested.a
step "without an index"; ar rcS plain.a a.o b.o c.o; runs 111 main.o plain.a
step "BSD and 64-bit"; llvm-ar --format=bsd rc bsd.a a_member_with_a_long_name.o a.o b.o c.o; runs 111 main.o bsd.a
SYM64_THRESHOLD=1 llvm-ar rc wide.a a.o b.o c.o; runs 111 main.o wide.a
step "empty, repeated, and with equal member names"; ar rc empty.a; cp b.o sub/a.o; ar q twins.a a.o sub/a.o c.o 2> /dev/null
runs 111 main.o empty.a twins.a twins.a -Wl,--whole-archive empty.a -Wl,--no-whole-archive
step "a member that is no object"; ar rc mixed.a notes.txt a.o b.o c.o
warns "archive member 'notes.txt' is neither" "${GCC[@]}" main.o mixed.a -o app; prints 111 ./app
step "a library's reference loads a member"; library a a.o; runs 111 main.o -la -lb libac.a
step "--warn-backrefs"; warns 'backward reference detected: b in .*a.o.* refers to .*libb.a' "${GCC[@]}" main.o -lb a.o c.o -Wl,--warn-backrefs
silent "${GCC[@]}" main.o -lb a.o c.o -lb -Wl,--warn-backrefs
silent "${GCC[@]}" main.o -lb a.o c.o '-Wl,--warn-backrefs,--warn-backrefs-exclude=*libb.a*'
silent "${GCC[@]}" main.o -Wl,--warn-backrefs,--start-group -lb -lac -Wl,--end-group
step "a thin archive whose member is gone"; rm b.o; rejects 'b\.o' "${GCC[@]}" main.o sub/thin.a
HELD="members are chosen as lld chooses them"
