#!/usr/bin/env bash
# The options that shape errors and warnings, and the places that listings go to.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
printf 'call missing%d\n' {1..30} | clang -c -x assembler - -o calls.o
step "the error limit"
refuses "$LD" start.o answer.o calls.o
same "$(grep -c 'error: undefined symbol' <<< "$ERR")" 20; has 'too many errors emitted' "$ERR"
refuses "$LD" start.o answer.o calls.o --error-limit=0; same "$(grep -c error: <<< "$ERR")" 30
step colour
lacks $'\e' "$ERR"; refuses "$LD" calls.o --color-diagnostics; has $'\e\\[0;31merror' "$ERR"
step warnings
WARNS=("$LD" start.o answer.o calls.o --warn-unresolved-symbols -z unheard-of)
has 'warning: undefined symbol' "$("${WARNS[@]}" 2>&1)"; rm a.out
refuses "${WARNS[@]}" --fatal-warnings; [ ! -e a.out ]
same "$("${WARNS[@]}" --fatal-warnings -w 2>&1)" ""; answers ./a.out
step listings
llvm-ar rc libanswer.a answer.o
LINK=("$LD" start.o libanswer.a --gc-sections)
prints "" "${LINK[@]}" -Map=map --cref --why-extract=why --print-gc-sections=gone --print-archive-stats=statistics
has 'Symbol +File' "$(cat map)"; has 'start.o.libanswer.a\(answer.o\).answer' "$(cat why)"
has 'removing unused section .*text.spare' "$(cat gone)"; has '^1.1.libanswer.a' "$(cat statistics)"
prints "$(cat why gone map)" "${LINK[@]}" -M --cref --why-extract=- --print-gc-sections
step "a profile"
"${LINK[@]}" --time-trace
python3 -c 'import json; events = json.load(open("a.out.time-trace"))["traceEvents"]
assert len([event for event in events if event["ph"] == "X" and event["dur"] >= 0]) > 3'
HELD="limits, colour and -w work as in lld; each listing reaches its file or standard output"
