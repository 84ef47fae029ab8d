#!/usr/bin/env bash
# Code object version 4 has no dynamic stack, so a recursion gets 16 KiB beyond the frames that are known.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'FUNCTION int triangle(int); KERNEL k(int *p) { p[TID] = triangle(p[TID] & 3); }' > caller.hip
echo 'FUNCTION int triangle(int n) { volatile int b[200]; b[n] = n; return n ? triangle(n - 1) + b[n] : 0; }' > callee.hip
for name in caller callee; do device native $name -mcode-object-version=4; done

step "a recursive frame of 800 bytes"
silent "$LD" -shared caller.o callee.o -o out.co
within "$(figure out.co k private_segment_fixed_size)" $((16384 + 800)) $((16384 + 1000))
runs out.co k '(i & 3) * ((i & 3) + 1) // 2'
HELD="the allowance is added to the known frames, and the kernel runs"
