#!/usr/bin/env bash
# A compiler cache can give two objects one unit id. That must be an error naming both files.
. "$(dirname "$0")/../parts/prelude.sh"
use hip refuses
for n in first second; do
  echo "extern \"C\" __global__ void k_$n(int *p) { *p = 1; } void run_$n() { k_$n<<<1, 1>>>(0); }" > $n.hip
done
hipc -cuid=same first.hip; hipc -cuid=same second.hip
step "control: one ordinary HIP object links"
"$LD" -shared first.o -o good.so || fail "link failed"
step "two objects with one unit id"
refuses "$LD" -shared first.o second.o -o bad.so
has __hip_cuid_ "$ERR"; has 'first\.o' "$ERR"; has 'second\.o' "$ERR"; [ ! -e bad.so ] || fail "left an output"
HELD="a repeated unit id is refused, naming the symbol and both files"
