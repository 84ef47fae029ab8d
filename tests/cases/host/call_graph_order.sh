#!/usr/bin/env bash
# A profile of calls puts hot callers and callees together.
. "$(dirname "$0")/../parts/prelude.sh"
use host
functions() { for name; do echo ".section .text.$name,\"ax\"; .globl $name; $name: ret"; done; }
{ functions cold leaf rare; echo '.cg_profile rare, leaf, 1'; } | clang_asm one
{ functions middle seldom top; echo '.cg_profile top, middle, 900; .cg_profile middle, leaf, 800; .cg_profile rare, seldom, 2; .cg_profile top, absent, 5; .weak absent'; } | clang_asm two
ordered() { step "order with ${*:2}"; ld start.o one.o two.o "${@:2}" -o out; ./out; same "$(order out 'cold|leaf|rare|middle|seldom|top')" "$1"; }
ordered "top middle leaf rare seldom cold"
ordered "top middle leaf" --gc-sections -u top -u middle -u leaf
echo seldom > first; ordered "seldom top middle leaf rare cold" --symbol-ordering-file=first
for off in --no-call-graph-profile-sort --call-graph-profile-sort=none; do ordered "cold leaf rare middle seldom top" $off; done
printf '%s\n' 'seldom cold 10' 'cold top 5' > graph; ordered "seldom cold top leaf rare middle" --call-graph-ordering-file=graph
step "a bad list"; echo 'top nobody 1' > graph; warns 'no such symbol: nobody' "$LD" start.o two.o one.o --call-graph-ordering-file=graph -o out
echo 'top leaf many' > graph; rejects 'parse error' "$LD" start.o two.o one.o --call-graph-ordering-file=graph -o out
HELD="call chains are contiguous, and the hottest comes first"
