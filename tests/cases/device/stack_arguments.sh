#!/usr/bin/env bash
# A caller stores arguments in the frame of its callee. A leaf that does not read them shows a smaller frame than it has.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat >> gpu.h <<'H'
typedef int Wide __attribute__((ext_vector_type(32)));
FUNCTION int first(Wide, Wide, Wide, Wide), relay(int), plain(int);
H
cat > caller.hip <<'H'
KERNEL direct(int *p) { Wide w = p[TID]; p[TID] = first(w, w + 1, w + 2, w + 3); }
FUNCTION int relay(int x) { Wide w = x; return first(w, w + 1, w + 2, w + 3) + 1; }
KERNEL nested(int *p) { p[TID] = relay(p[TID]); }
KERNEL light(int *p) { p[TID] = plain(p[TID]); }
H
echo 'FUNCTION int first(Wide a, Wide b, Wide, Wide) { return a[0] + b[0]; } FUNCTION int plain(int x) { return x; }' > callee.hip
for ARCH in gfx900 gfx942 gfx1201 gfx1100; do
  for form in info native; do
    step "$form caller for $ARCH"; device $form caller; device native callee
    silent "$LD" -shared caller.o callee.o -o out.co
    # 31 of the 128 words go in registers.
    within "$(figure out.co direct private_segment_fixed_size)" 388 420
    within "$(figure out.co nested private_segment_fixed_size)" 388 460
    same "$(figure out.co light private_segment_fixed_size)" 0
  done
done
step "running"; runs out.co direct '2 * i + 1'; runs out.co nested '2 * i + 2'
HELD="a kernel has room for the arguments that it and its callees store"
