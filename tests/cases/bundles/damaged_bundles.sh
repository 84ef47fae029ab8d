#!/usr/bin/env bash
# A damaged bundle gets a quick error with its file and offset, from the linker and from every tool, in little memory.
. "$(dirname "$0")/../parts/prelude.sh"
use bundles
code_object gfx90a a.co -g; code_object gfx1100 b.co
"$LD" bundle a.co b.co -o good; "$LD" bundle a.co b.co --offload-compress --offload-bundle-version=3 -o good.ccob
py "
def patched(name, offset, value):
    data = bytearray(Path(name).read_bytes()); struct.pack_into('<Q', data, offset, value); return data
good, ccob = Path('good').read_bytes(), Path('good.ccob').read_bytes()
second = good.index(b'hipv4') - 24
for name, data in dict(
    cut=good[:-1], table=good[:60], count=patched('good', 24, 1 << 60), id=patched('good', 48, 1 << 40),
    size=patched('good', second + 8, 2**64 - 1), overlap=patched('good', second + 8, len(good) - 4100),
    ccob_cut=ccob[:-1], ccob_header=ccob[:12], ccob_total=patched('good.ccob', 8, 5),
    ccob_absurd=patched('good.ccob', 16, 1 << 60), ccob_large=patched('good.ccob', 16, 8 << 30),
    ccob_lie=patched('good.ccob', 16, len(good) + 1), ccob_payload=patched('good.ccob', 32, 0),
    ccob_nested=with_zlib(b'no bundle', 2),
).items(): Path(name + '.bad').write_bytes(data)
Path('headers').write_bytes(patched('good', 4096 + 40, 1 << 40))"
ln -s "$LD" clang-offload-bundler
capped() { (ulimit -v 2000000; RAYON_NUM_THREADS=2 exec timeout 20 "$@"); }
for file in *.bad; do
  step "$file"; embed "$file" bad.o
  refuses capped "$LD" -shared bad.o --offload-compress --threads=2 -o out; has "bad.o: at offset 0x1000: " "$ERR"
  refuses capped "$LD" inspect bad.o; has "bad.o: at offset 0x1000: " "$ERR"
  refuses capped "$LD" extract "$file" -o out; has "$file: at offset 0x0: " "$ERR"
  refuses capped ./clang-offload-bundler -type=o -list -input="$file"; has "$file: at offset 0x0: " "$ERR"
  [ ! -e out ] || fail "there is an output"
done
step "a damaged code object cannot be stripped"; embed headers bad.o
refuses "$LD" -shared bad.o --offload-strip-debug -o out; has "bad.o: at offset 0x1000: .*gfx90a" "$ERR"
HELD="14 kinds of damage were refused with file and offset"
