#!/usr/bin/env bash
# A message shows both ends of a long call chain, and marks the gap between them once.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'FUNCTION int f1(int); KERNEL top(int *p) { p[TID] = f1(p[TID]); }' > top.hip
echo 'FUNCTION int f30(int x) { USE(v200); return x; }' > chain.hip
for n in {29..1}; do echo "FUNCTION int f$n(int x) { return f$((n + 1))(x) + 1; }"; done >> chain.hip
device info top; device info chain

step "a chain of 30 calls"
rejects 'needs 201 vector registers' "$LD" -shared top.o chain.o -o out.co
has 'top in top.o >>> calls f1 in .* >>> \.\.\. >>> calls .* calls f30 in chain.o' "${ERR//$'\n'/ }"
same "$(grep -c '^>>> \.\.\.$' <<<"$ERR")" 1
lacks 'f15 ' "$ERR"
HELD="the kernel, the function at fault and one mark for the calls between"
