#!/usr/bin/env bash
# --offload-arch keeps what the runtime would load on the named targets.
. "$(dirname "$0")/../parts/prelude.sh"
use bundles
unit() {
  py "Path('$1').write_bytes(plain({'hipv4-amdgcn-amd-amdhsa--' + t: t.encode() for t in '$2'.split()}))"; embed "$1" "$1.o"
}
unit a "gfx900 gfx90a:xnack+ gfx90a:xnack- gfx11-generic gfx1100"
unit b "gfx9-generic gfx90a gfx11-generic gfx942:sramecc+"
kept() { "$LD" -shared a.o b.o --offload-arch="$1" -o out.so || fail "link failed"; each targets out.so; }
step "features"
prints "gfx90a:xnack+,gfx90a:xnack- gfx90a" kept gfx90a
prints "gfx90a:xnack- gfx90a" kept gfx90a:xnack-:sramecc+
step "generics"
prints "gfx1100 gfx11-generic" kept gfx1100
prints "gfx11-generic gfx11-generic" kept gfx1102
prints "gfx900 gfx9-generic,gfx942:sramecc+" kept gfx900,gfx942
py "assert all(name.endswith(code.decode()) for b in registered('out.so') for name, code in entries(b).items())"
cp out.so old.so
step "the newest processors"
unit c "gfx11-generic gfx1250 gfx1250-strict gfx12-5-generic"
for pair in gfx1154=gfx11-generic gfx1250=gfx1250 gfx1250-strict=gfx1250-strict gfx1251=gfx12-5-generic; do
  succeeds "$LD" -shared c.o --offload-arch="${pair%=*}" -o new.so; prints "${pair#*=}" each targets new.so
done
step "a target that no input has"
refuses "$LD" -shared a.o b.o --offload-arch=gfx900,gfx1201 -o out.so; has "no input has code for gfx1201" "$ERR"
refuses "$LD" -shared a.o b.o --offload-arch=gfx900,gfx942:sramecc- -o out.so; has "gfx942:sramecc-" "$ERR"
step "a bundle that would be left empty"
refuses "$LD" -shared a.o b.o --offload-arch=gfx942 -o out.so; has "a.o: .*nothing to load" "$ERR"; lacks b.o "$ERR"
cmp out.so old.so
step "a link without device code, as in a configure check"
echo 'int main(void) { return 0; }' > main.c; OFFLD_FLAGS=--offload-arch=gfx900 link main.c -o program; ./program
HELD="targets were kept by the runtime's rules, and impossible lists refused"
