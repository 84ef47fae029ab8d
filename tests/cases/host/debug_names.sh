#!/usr/bin/env bash
# --debug-names makes one index of those that the objects have.
. "$(dirname "$0")/../parts/prelude.sh"
use host
compile() { clang -g -gdwarf-5 -gpubnames -c -x c++ - -o "$1.o" "${@:2}"; }
SHARED='namespace space { struct Point { int x; }; }'
compile one <<<"$SHARED namespace space { int first(Point p) { return p.x; } } static int own; int *one() { return &own; }"
compile two <<<"$SHARED namespace space { int second(Point p) { return p.x; } } static int own; int *two() { return &own; }"
indexes() { llvm-dwarfdump --debug-names out | grep -c '^Name Index'; }
found() { llvm-dwarfdump --find="$1" out | grep DW_TAG; }
ld start.o one.o two.o -o out; same "$(indexes)" 2; want=$(found own; found second; found Point); same "$(wc -l <<<"$want")" 5
for more in -O1 -O0 --compress-debug-sections=zlib; do
  step "$more"; silent "$LD" start.o one.o two.o --debug-names $more -o out; same "$(indexes)" 1
  succeeds llvm-dwarfdump --verify out; same "$(found own; found second; found Point)" "$want"
done
step "type units"; compile typed -fdebug-types-section <<<"$SHARED space::Point point;"
warns 'type units' "$LD" start.o one.o typed.o --debug-names -o out; same "$(indexes)" 2
step "no index"; silent "$LD" start.o --debug-names -o out; lacks debug_names "$(sections out)"
HELD="one index finds what the many did"
