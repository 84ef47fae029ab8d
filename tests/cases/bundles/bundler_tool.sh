#!/usr/bin/env bash
# As clang-offload-bundler, offld reads what the real tool writes and the other way round, for every type.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
mkdir shims; ln -s "$LD" shims/clang-offload-bundler
ours() { shims/clang-offload-bundler "$@"; }; theirs() { clang-offload-bundler "$@"; }
H=host-x86_64-pc-linux-gnu A=hip-amdgcn-amd-amdhsa-unknown-gfx90a B=hip-amdgcn-amd-amdhsa--gfx1100
echo 'int main(void) { return 0; }' > host.c; clang -c host.c; printf 'code a' > a; echo 'code b' > b
for type in i ii cui hipi d ll s bc gch ast o; do
  step "type $type"
  for tool in ours theirs; do $tool -type=$type -targets=$H,$A,$B -input=host.c -input=a -input=b -output=$tool -bundle-align=64; done
  cmp ours theirs
  same "$(ours -type=$type -list -input=ours | sort)" "$(theirs -type=$type -list -input=ours | sort)"
  ours --type $type --unbundle --targets $B,$H --inputs=theirs --outputs=b.out,host.out; cmp b.out b; cmp host.out host.c
done
for pair in "ours theirs" "theirs ours"; do
  read -r writer reader <<<"$pair"; step "$writer writes, $reader reads"
  for type in bc ll; do
    $writer -type=$type -targets=$H,$A -input=host.c -input=a -output=small -compress -compression-level=9; same "$(head -c4 small)" CCOB
    $reader -type=$type -unbundle -targets=$A -input=small -output=a.out; cmp a.out a
  done
  $writer -type=o -targets=$A,$B,$H -input=a -input=b -input=host.o -output=fat.o; gcc fat.o -o program; ./program
  $reader -type=o -unbundle -targets=$H,$A:xnack+,${B/1100/900} -input=fat.o -output=h.o -output=a.out -output=none -allow-missing-bundles
  cmp a.out a; cmp none /dev/null; lacks BUNDLE "$(readelf -SW h.o)"; gcc h.o -o program; ./program
  cp fat.o other.o; rm -f lib.a; ar rc lib.a fat.o host.o other.o
  $reader -type=a -unbundle -targets=$B,${B/1100/900} -input=lib.a -output=b.a -output=none.a -allow-missing-bundles -check-input-archive
  prints $'code b\ncode b' llvm-ar p b.a; prints "" llvm-ar t none.a
done
step "the hash is clang's"; ours -type=bc -targets=$A -input=a -output=small -compress
has "Hashes match: Yes" "$(theirs -type=bc -unbundle -targets=$A -input=small -output=a.out -verbose 2>&1)"
step "the environment"; COMPRESSED_BUNDLE_FORMAT_VERSION=3 OFFLOAD_BUNDLER_COMPRESS=1 ours -type=bc -targets=$A -input=a -output=small
same "$(od -An -tu2 -j4 -N2 small | xargs)" 3
step "the level, from the option or else the environment, as -verbose reports it"
seq 20000 > long; pack() { ours -type=bc -targets=$A -input=long -compress "$@"; }
silent pack -output=usual; has 'zstd level 19$' "$(pack -output=option -compression-level=19 -verbose 2>&1)"
OFFLOAD_BUNDLER_COMPRESSION_LEVEL=19 pack -output=variable; cmp option variable
if cmp -s option usual; then fail "the level changed nothing"; fi
step "-hip-openmp-compatible"
openmp=(-type=o -unbundle "-targets=${B/hip/openmp}" -input=fat.o -output=b.out)
rejects "Can't find bundles" ours "${openmp[@]}"; rm b.out; ours "${openmp[@]}" -hip-openmp-compatible; cmp b.out b
step "-check-input-archive"
clang -c host.c -o clash.o; llvm-objcopy --add-section="__CLANG_OFFLOAD_BUNDLE__$A"{,:xnack+}=a clash.o; ar rc clash.a clash.o
clash=(-type=a -unbundle "-targets=$A" -input=clash.a -output=b.a)
ours "${clash[@]}"; rejects 'clash.o.*conflicting targets' ours "${clash[@]}" -check-input-archive
step "-### has no programs to print"; silent ours -type=bc -targets=$A -input=a -output=small '-###'
step "a file that is no bundle is the host's; response files; pipes"
echo "-type=o -unbundle -targets=$H,$A -allow-missing-bundles" > flags
ours @flags -input=- -output=- -output=none < host.o > h.o; cmp h.o host.o; cmp none /dev/null
step "mistakes"
refuses ours -type=o -unbundle -targets=${B/1100/900} -input=fat.o -output=no; has "Can't find bundles for .*gfx900" "$ERR"
refuses ours -type=a -unbundle -targets=${B/1100/900} -input=lib.a -output=no; has "no compatible code object" "$ERR"
refuses ours -type=o -targets=$A,$A:xnack+ -input=a -input=b -output=no; has "conflicting targets" "$ERR"
refuses ours -type=o -targets=$A,$B -input=a -output=no; has "should match" "$ERR"
refuses ours -type=x -targets=$A -input=a -output=no; refuses ours -type=o -frobnicate; has frobnicate "$ERR"
[ ! -e no ] || fail "there is an output"
HELD="every type round-trips with the real tool"
