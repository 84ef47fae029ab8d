#!/usr/bin/env bash
# offld bundle and offld extract round-trip with clang-offload-bundler in both directions.
. "$(dirname "$0")/../parts/prelude.sh"
use bundles
code_object gfx90a:xnack+ a.co; code_object gfx11-generic b.co -g
ids=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+,hipv4-amdgcn-amd-amdhsa--gfx11-generic
theirs() { clang-offload-bundler -type=o -targets=$ids "$@"; }
step "the same plain bundle"
theirs -bundle-align=4096 -input=/dev/null -input=a.co -input=b.co -output=theirs; "$LD" bundle -o ours a.co b.co
cmp ours theirs
for version in 2 3; do
  step "compressed, version $version"
  "$LD" bundle -o ours a.co b.co --offload-compress --offload-bundle-version=$version
  theirs -unbundle -input=ours -output=host -output=a.out -output=b.out; cmp a.out a.co; cmp b.out b.co
  COMPRESSED_BUNDLE_FORMAT_VERSION=$version theirs -compress -input=/dev/null -input=a.co -input=b.co -output=theirs
  prints "v$version/gfx90a_xnack+.co"$'\n'"v$version/gfx11-generic.co" "$LD" extract theirs -o v$version
  cmp v$version/gfx90a_xnack+.co a.co; cmp v$version/gfx11-generic.co b.co
done
step "the level and stripping"
size_with() { "$LD" bundle -o ours b.co "$@"; stat -c %s ours; }
(($(size_with --compress) < $(size_with --compress --offload-compression-level=-100))) || fail "the level changed nothing"
(($(size_with --offload-strip-debug) < $(size_with))) || fail "nothing was stripped"
step "one target"; prints one/gfx11-generic.co "$LD" extract theirs -o one --offload-arch gfx1101
step "names from a bundle stay in the folder, and apart"
py "
names = ['../../up', '$T/absolute', '..', 'hip-amdgcn-amd-amdhsa--../gfx90a', 'hip-amdgcn-amd-amdhsa--.._gfx90a', 'x' * 999, '']
Path('odd').write_bytes(plain({name: b'payload %d' % index for index, name in enumerate(names)}))"
"$LD" extract odd -o deep/er/out > /dev/null
same "$(grep -rlx 'payload .' . | xargs dirname | uniq -c | xargs)" "7 ./deep/er/out"
step "what cannot be bundled"
code_object gfx90a any.co; code_object gfx90a object.o -c
refuses "$LD" bundle -o no a.co any.co; has "both gfx90a:xnack\+ and gfx90a" "$ERR"
refuses "$LD" bundle -o no a.co a.co
refuses "$LD" bundle -o no object.o; has "object.o: .*relocatable" "$ERR"
refuses "$LD" bundle -o no /bin/sh; has "/bin/sh: not an AMDGPU" "$ERR"
head -c 200 a.co > cut.co; refuses "$LD" bundle -o no cut.co; has cut.co "$ERR"
status=0; "$LD" bundle -o no 2> /dev/null || status=$?; same $status 2
[ ! -e no ] || fail "there is an output"
HELD="bundles round-trip, and hostile names stay inside the output folder"
