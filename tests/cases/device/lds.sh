#!/usr/bin/env bash
# The LDS variables of LLVM 23 objects are laid out at link time. Older objects cannot be helped, and get a warning.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat > caller.hip <<'H'
FUNCTION int mirror(int);
extern __shared__ int extra[];
KERNEL both(int *p) {
  __shared__ volatile int own[64]; own[TID] = 100; extra[TID] = 1000;
  p[TID] = mirror(TID) + own[31 - TID] + extra[31 - TID];
}
KERNEL alone(int *p) { __shared__ volatile int own[64]; own[TID] = TID; p[TID] = own[31 - TID]; }
H
echo '__shared__ volatile int tile[SIZE];
      FUNCTION int mirror(int x) { tile[x] = x; return tile[31 - x]; }
      KERNEL neighbour(int *p) { p[TID] = mirror(TID); }' > callee.hip
check() {
  same "$(for k in both alone neighbour; do directive "$1" $k group_segment_fixed_size; done | xargs)" "1280 256 1024"
  same "$(figure "$1" both group_segment_fixed_size)" 1280; lacks 'tile|lds|extra' "$(llvm-nm -D "$1")"
  runs "$1" both '1131 - i'
}
device info caller; device info callee -DSIZE=256
step "a direct link"; silent "$LD" -shared caller.o callee.o -o out.co; check out.co; runs out.co neighbour '31 - i'
step "through a relocatable output"
silent "$LD" -r caller.o callee.o -o joined.o; has 'PRC\[0xff00\] tile' "$(llvm-readelf -s joined.o)"
silent "$LD" -shared --gc-sections joined.o -o out.co; check out.co
step "too much"
device info callee -DSIZE=16380
refuses "$LD" -shared caller.o callee.o -o out.co
has 'both in caller.o needs 65776 bytes of LDS' "$ERR"; has 'calls mirror in callee.o \(uses tile' "$ERR"
step "LLVM 22 objects"
device native caller; device native callee -DSIZE=256
warns 'mirror in callee.o accesses LDS' "$LD" -shared caller.o callee.o -o out.co
HELD="fixed and dynamic LDS do not overlap, directly or through -r; too much is an error; older objects get a warning"
