#!/usr/bin/env bash
# Shrinking in place destroys nothing that the options did not ask it to.
. "$(dirname "$0")/../parts/prelude.sh"
use hip bundles shrink
for target in gfx906 gfx1100; do
  code_object $target $target.co -g
  "$LD" bundle $target.co -o $target.hipfb
done
"$LD" bundle gfx906.co gfx1100.co -o both.hipfb
for name in gfx906 both; do embed $name.hipfb $name.o; clang -shared -fuse-ld=lld $name.o -o lib$name.so; done

step "debug files in the folder are not stripped"
mkdir debugged; cp libboth.so debugged
options=(--offload-debug-dir=debugged/debug --offload-build-id)
shrink --in-place debugged "${options[@]}"; once=$(contents debugged)
shrink --in-place debugged "${options[@]}"; same "$(contents debugged)" "$once"
shrink --in-place debugged --offload-strip-debug; same "$(contents debugged)" "$once"
has 'since it is a debug file' "$ERR"
rm -r debugged/debug/.build-id; once=$(contents debugged)
shrink --in-place debugged --offload-strip-debug; same "$(contents debugged)" "$once"

step "SPIR-V does not let a misspelt target pass"
mkdir portable; cp gfx906.co portable; echo portable > spirv; : > empty
clang-offload-bundler -type=o -input=empty -input=spirv -input=gfx1100.co -output=portable/k.hipfb \
  -targets=host-x86_64-unknown-linux-gnu,hip-spirv64-amd-amdhsa--amdgcnspirv,hipv4-amdgcn-amd-amdhsa--gfx1100
once=$(contents portable)
rejects 'no code for gfx11000' "$LD" shrink --in-place portable --offload-arch=gfx11000
same "$(contents portable)" "$once"
for target in gfx1201 amdgcnspirv; do shrink --dry-run portable --offload-arch=$target; done

step "a library in kpack form keeps its last target"
mkdir packed; cp libgfx906.so libboth.so packed
shrink --in-place packed --offload-kpack-dir=packed/kpack
mkdir k-1.dist-info; : > k-1.dist-info/RECORD; python3 -m zipfile -c k.whl packed k-1.dist-info
for path in packed k.whl; do
  shrink --in-place $path --offload-arch=gfx1100
  has 'a library would keep no target' "$ERR"
done
python3 -m zipfile -e k.whl unzipped
for folder in packed unzipped/packed; do
  same "$(cd $folder/kpack && echo *)" "libboth.so_gfx1100.kpack libgfx906.so_gfx906.kpack"
done
HELD="debug files, the code of a misspelt target and a library's last kpack archive stay"
