#!/usr/bin/env bash
# Bundles are found through wrappers and size fields. Magic bytes elsewhere mean nothing.
. "$(dirname "$0")/../parts/prelude.sh"
use bundles
read -r second third < <(py "
def one(payload): return plain({'hipv4-amdgcn-amd-amdhsa--gfx90a': payload})
first, gap = one(b'CCOB' + MAGIC + bytes(5000) + b'1'), b'?CCOB' + MAGIC
Path('three').write_bytes(first + gap + 2 * one(b'CCOB' + MAGIC + bytes(5000) + b'2'))
print(len(first + gap), len(first + gap + first))")
embed three three.o 0 "$second" "$third" "$second"; cp three.o again.o
step "three bundles at odd offsets in one section, twice"
"$LD" -shared three.o again.o --offload-compress --fatal-warnings -o out.so
py "
bundles, offsets = registered('out.so'), pointers('out.so')
assert [form(b) + chr(entries(b).popitem()[1][-1]) for b in bundles] == 2 * ['v21', 'v22', 'v22', 'v22']
assert len(set(offsets)) == 6 and offsets[1] == offsets[3], 'equal bundles must keep addresses of their own'
assert bundles[0][16:24] != bundles[1][16:24], 'the hash must depend on the last byte'"
has "in 6 compressed bundles" "$("$LD" inspect out.so)"; has "in 3 plain bundles" "$("$LD" inspect three.o)"
step "symbols follow their bundles"
cat > symbols.s <<E2
.section .hip_fatbin,"a"
.globl one, two, end
one: .incbin "three", $second, $((third - second))
two: .incbin "three", $third
end:
.data
.globl table
table: .quad one, two, end
E2
cat > main.c <<'E2'
#include <stdio.h>
extern char *table[];
int main(void) { printf("%.4s %.4s %d\n", table[0], table[1], table[2] - table[1] == *(int *)(table[1] + 8)); }
E2
link main.c symbols.s -Wl,--offload-compress -o program; prints "CCOB CCOB 1" ./program
step "a section that is not understood passes through, with a warning"
for text in 'some other format' 'CCOB\x07\x00\x01\x00 from the future'; do
  printf '%b' "$text" > other; embed other other.o
  has "warning: other.o: .hip_fatbin is not understood" "$("$LD" -shared three.o other.o --offload-compress -o out.so 2>&1)"
  py "assert registered('out.so')[4] == Path('other').read_bytes() and form(registered('out.so')[0]) == 'v2'"
done
HELD="wrappers and symbols were re-pointed, equal bundles stayed apart, and unknown bytes passed through"
