#!/usr/bin/env bash
# Objects are rewritten before the link. That must not harm debug information, CREL, archives or 66,000 sections.
. "$(dirname "$0")/../parts/prelude.sh"
use device
cat > k.hip <<'H'
FUNCTION int heavy(int);
KERNEL dead(int *p) { *p = 1; }
__device__ int bias = 3, *pointer = &bias;
KERNEL k(int *p) { p[TID] = heavy(p[TID]) + *pointer; }
H
echo 'FUNCTION int heavy(int x) { volatile int b[300]; b[x] = x; return b[x]; }' > heavy.hip
echo '{ global: k; local: *; };' > keep.map
check() {
  silent "$LD" -shared --gc-sections --version-script=keep.map "$@" -o out.co
  same "$(kernels out.co)" k; runs out.co k 'i + 3'
}
step "debug information, from an archive"
device sized k -g; device sized heavy -g; llvm-ar rc heavy.a heavy.o; check k.o heavy.a
has 'k.hip:4' "$(llvm-symbolizer --obj=out.co "0x$(llvm-nm out.co | awk '$3 == "k" { print $1 }')")"
llvm-dwarfdump --verify --quiet out.co || fail "bad debug information"
step "flags that would keep the runtime from loading it"
check -s -z pack-relative-relocs k.o heavy.o; lacks 'debug|relr\.' "$(llvm-readelf -S out.co)"
step "the same bytes at any thread count"
for threads in 1 2 8; do "$LD" -shared --gc-sections --threads=$threads k.o heavy.o -o $threads.co; cmp 1.co $threads.co; done
step "CREL and many sections"
device bitcode k; llc -mcpu=gfx1100 k.bc -o k.s
{ seq 66000 | sed 's/.*/.section .rodata.&,"a"\n.byte 1/'; echo .text; cat k.s; } > many.s
llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx1100 -filetype=obj --crel many.s -o many.o; check many.o heavy.o
HELD="rewritten objects keep their debug information, and may be CREL, archive members or huge"
