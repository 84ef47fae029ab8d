#!/usr/bin/env bash
# Plain, zstd and zlib bundles of every header version may meet in one link.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
three_units; gpuxx u1.hip main.hip
COMPRESSED_BUNDLE_FORMAT_VERSION=2 gpuxx --offload-compress u2.hip
COMPRESSED_BUNDLE_FORMAT_VERSION=3 gpuxx --offload-compress u3.hip
fatbin u1.o u1.fat
for v in 1 2; do py "Path('z$v').write_bytes(with_zlib(Path('u1.fat').read_bytes(), $v))"; embed z$v z$v.o; done
forms() { "$LD" -shared u1.o u2.o u3.o z1.o z2.o "$@" -o out.so || fail "link failed"; each form out.so; }
step "each option gives its form, and the same code objects"
prints "plain v2 v3 v1 v2" forms
prints "plain v2 v2 v2 v2" forms --offload-bundle-version=2
prints "plain plain plain plain plain" forms --no-offload-compress; mv out.so plain.so
py "assert all(offset % 4096 == 0 for offset in pointers('plain.so'))"
prints "v3 v3 v3 v3 v3" forms --offload-compress --offload-bundle-version=3
prints "v2 v2 v2 v2 v2" forms --offload-compress; mv out.so small.so
py "assert list(map(entries, registered('small.so'))) == list(map(entries, registered('plain.so')))"
step "the level applies, also to what came compressed"
forms --offload-compress --offload-compression-level=19 > /dev/null
py "assert all(a[8:12] != b[8:12] for a, b in zip(registered('out.so'), registered('small.so')))"
step "threads and memory change no byte"
for flag in --threads=1 --threads=8 --offload-memory=1; do forms --offload-compress $flag > /dev/null; cmp out.so small.so; done
step "version 3 became version 2, which HIP 6.3 reads"
linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" -Wl,--offload-compress -o program
prints "496 992 1488" on_gpu gfx1100 ./program
HELD="five forms of bundle were brought to each form, with unchanged code objects"
