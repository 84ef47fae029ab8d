#!/usr/bin/env bash
# Listings explain a link that fails, and side files are written as lld writes them.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
echo 'int absent(void); int answer(void) { return absent(); }' | clang -c -x c - -o needy.o; llvm-ar rc needy.a needy.o

step "an undefined symbol"
rejects 'undefined symbol: absent' "$LD" start.o needy.a -y absent --why-extract=why -Map=map --time-trace=trace
has '^needy.a\(needy.o\): reference to absent' "$ERR"; has '^start.o	needy.a\(needy.o\)	answer' "$(cat why)"
has 'start.o:\(.text\)' "$(cat map)"; has traceEvents "$(cat trace)"
step "a duplicate symbol"
rejects 'duplicate symbol: answer' "$LD" start.o answer.o needy.o -t; has '^needy.o$' "$ERR"
[ ! -e a.out ]

step "symbolic links are followed"
mkdir folder; ln -s ../real.map folder/map; echo stale > real.d; ln -s real.d link.d
"$LD" start.o answer.o -Map=folder/map --dependency-file=link.d -o app
[ -L folder/map ]; [ -L link.d ]; has answer.o "$(cat real.map)"; has '^app:' "$(cat real.d)"

step "an empty value asks for no file"
before=$(ls -A); silent "$LD" start.o answer.o --why-extract= --reproduce= --dependency-file= -o app; prints "$before" ls -A
HELD="failed links give their listings, and links to side files stay links"
