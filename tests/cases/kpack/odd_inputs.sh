#!/usr/bin/env bash
# What cannot go to a kpack archive stays or is refused, and a damaged archive is an error.
. "$(dirname "$0")/../parts/prelude.sh"
use kpack
code_object gfx900 fill.co
py "
code = Path('fill.co').read_bytes()
Path('good').write_bytes(plain({'hip-amdgcn-amd-amdhsa-gfx900': code}))
Path('spirv').write_bytes(plain({'hipv4-amdgcn-amd-amdhsa--gfx900': code, 'hip-spirv64-amd-amdhsa--amdgcnspirv': b'words'}))"
embed good good.o 0 0; embed spirv spirv.o; embed fill.co bare.o
ld() { "$LD" -shared --offload-kpack-dir=k -o lib.so "$@"; }

step "a link with no device code"; clang -c -x c - -o host.o <<<'int x;'; silent ld host.o; [ ! -e k ] || fail "it made the folder"
step "two wrappers of one bundle have one index"; silent ld good.o
prints lib.so#0 table k/lib.so_gfx900.kpack "*table['toc']"
py "assert [*struct.iter_unpack('<4s12xQ', section('lib.so', '.hipFatBinSegment')[1])] == [(b'HIPK', 0)] * 2"
step "SPIR-V"; rejects 'spirv.o: .*amdgcnspirv is none' ld spirv.o; silent ld spirv.o --offload-arch=gfx900
step "a wrapper of something else"; warns 'bare.o: .hip_fatbin stays in the output' ld good.o bare.o
fatbin lib.so kept; cmp kept fill.co
step "a bundle that the program reads itself"
clang -c -x assembler - -o read.o <<'S'
.section .hip_fatbin,"a"
start: .incbin "good"
.section .hipFatBinSegment,"aw"
.quad 0x148495046, start, 0
.text
lea start(%rip), %rax
S
warns 'more than wrappers may lead to it' ld read.o; fatbin lib.so kept; cmp kept good

step "options"
rejects 'need --offload-kpack-dir' "$LD" -shared good.o --offload-kpack-name=x -o no.so
rejects 'cannot name kpack archives' ld good.o --offload-kpack-name=../x
rejects 'cannot create good.o/k' ld good.o --offload-kpack-dir=good.o/k -o no.so; [ ! -e no.so ] || fail "there is an output"

step "damage"; ld good.o; cp k/lib.so_gfx900.kpack whole; cp lib.so old.so
for size in 10 100 $(($(stat -c %s whole) - 1)); do
  head -c "$size" whole > k/lib.so_gfx900.kpack
  rejects 'lib.so_gfx900.kpack: .*kpack archive' "$LD" inspect lib.so
  rejects 'remove it' ld good.o host.o; cmp lib.so old.so
done
py "
archive = bytearray(Path('whole').read_bytes())
archive[200] ^= 1
Path('flipped').write_bytes(archive)"
rejects 'flipped: .*cannot unpack' "$LD" extract flipped -o out
HELD="nothing that a program needs leaves the file, and damage is reported"
