#!/usr/bin/env bash
# Code built with -fsplit-stack grows its stack, and gets a large one before it calls other code.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c plain -O1 <<<'int hungry(int n) { volatile char room[12000]; for (int i = 0; i < sizeof room; i++) room[i] = 1; return room[n]; }'
cat > deep.c <<'E'
int hungry(int);
__attribute__((noinline)) int small(int n) { return hungry(n) + 1; }
__attribute__((noinline)) int large(int n) { volatile char room[1000]; room[n] = 1; return hungry(n) + room[n]; }
__attribute__((noinline)) int descend(int n) { volatile char room[512]; room[0] = 0; return n ? descend(n - 1) + (n % 64 ? 0 : small(1) + large(1)) + room[0] : 0; }
int main(void) { printf("%d\n", descend(64000)); }
E
ulimit -s 8192
for compile in c clang_c; do
  step "$compile"; $compile deep -O1 -fsplit-stack < deep.c; runs 4000 -fsplit-stack deep.o plain.o -Wl,--gc-sections
  has ': stc' "$(code app small)"; has 'lea -0x4[0-9a-f]{3}\(%rsp\),%r1[01]' "$(code app large)"
  has '<__morestack_non_split>' "$(code app small)"; has '<__morestack>' "$(code app descend)"
done
step "another margin"; runs 4000 -fsplit-stack deep.o plain.o -Wl,--split-stack-adjust-size=32768; has 'lea -0x8[0-9a-f]{3}\(%rsp\)' "$(code app large)"
step "-r"; ld -r deep.o -o again.o; runs 4000 -fsplit-stack again.o plain.o; has ': stc' "$(code app small)"
rejects 'cannot mix split-stack' "$LD" -r deep.o plain.o -o again.o
step "helpers that --defsym gives"
ld deep.o plain.o --defsym=__morestack=0x100 --defsym=__morestack_non_split=0x200 --unresolved-symbols=ignore-all -e main -o out
has 'call 200 ' "$(code out small)"
step "an unknown prologue"; ODD='.type odd, @function; odd: call hungry; .size odd, . - odd; .section .note.GNU-split-stack'
asm odd <<<"$ODD"; rejects 'odd .*-fsplit-stack' "$LD" start.o odd.o plain.o -o out
asm odd <<<"$ODD; .section .note.GNU-no-split-stack"; silent "$LD" start.o odd.o plain.o -o out
HELD="a recursion of 32 MB runs on a stack of 8, and calls code that does not split"
