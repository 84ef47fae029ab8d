#!/usr/bin/env bash
# Split DWARF, optimization records, bitcode and assembly of device links: each target has its own, on both routes.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload
compiler_only amd clang; hipc "${OLD[@]}" -g dev.hip main.hip
device() { printf -- '--offload-linker-arg=%s\n' "$@"; }
# has_split_dwarf TARGET COUNT: the code object names so many files, and each is for that target and has its unit.
has_split_dwarf() {
  code_object lib.so "$1"
  local files; files=$(llvm-dwarfdump lib.so.co | sed -n 's/.*DW_AT_dwo_name.*"\(.*\)".*/\1/p' | sort -u)
  same "$(wc -w <<< "$files")" "$2"
  for file in $files; do
    has "$1" "$(llvm-readelf -h "$file")"
    has "$(llvm-dwarfdump "$file" | grep -om1 'DWO_id = 0x[0-9a-f]*')" "$(llvm-dwarfdump lib.so.co)"
  done
}
for route in --no-fork --llvm-dir=amd; do
  shared() { rm -rf out lib.so*; mkdir out; "$LD" "$route" -shared main.o dev.o "$@" -o lib.so || fail "link failed"; }
  mapfile -t both < <(device -plugin-opt=dwo_dir=out/dwo --opt-remarks-filename=out/records --lto-obj-path=out/kept)
  step "$route: one target's files have the names that were given"
  shared "${both[@]}" --offload-arch=gfx90a
  same "$(find out lib.so* -type f | sort | xargs)" "lib.so out/dwo/0.dwo out/kept out/records"; has_split_dwarf gfx90a 1
  step "$route: several targets"
  shared "${both[@]}"
  for target in "${ARCHS[@]}"; do
    has_split_dwarf "$target" 1; has '^Name: +Inlined' "$(cat "out/records.$target.yaml")"
    has "$target" "$(llvm-readelf -h "out/kept.$target")"
  done
  step "$route: a generator for each file"
  shared "${both[@]}" --offload-arch=gfx90a --offload-lto=unit
  has_split_dwarf gfx90a 2; has kmain "$(cat out/records.0.yaml)"; has klib "$(cat out/records.1.yaml)"

  step "$route: assembly and bitcode go beside the library, which has code objects"
  shared; mv lib.so plain.so
  shared --offload-linker-arg=--lto-emit-asm 2> log; cmp plain.so lib.so; has 'wrote lib.so.gfx90a.s' "$(cat log)"
  for target in "${ARCHS[@]}"; do has "amdgcn_target.*$target" "$(cat "lib.so.$target.s")"; done
  shared --offload-linker-arg=--lto-emit-llvm 2> log; cmp plain.so lib.so
  has 'define.*amdgpu_kernel.*@kmain' "$(llvm-dis lib.so.gfx90a.bc -o -)"
  step "$route: in a device link of its own, bitcode is the output"
  "$LD" "$route" -shared lib.so.gfx90a.bc --lto-emit-llvm -o again.bc; has '@klib' "$(llvm-dis again.bc -o -)"
done
step "the same where the old driver keeps its files, so that lld and the bundler are steps of their own"
"$LD" shims shims > /dev/null
clang++ -B shims --hip-link "${OLD[@]}" -no-hip-rt --offload-arch=gfx90a -shared -save-temps main.o dev.o \
  -Xoffload-linker --lto-emit-asm -o steps.so 2> log || fail "link failed"
same "$(device_exports steps.so gfx90a)" "bias klib kmain"
has amdhsa_kernel "$(cat "$(sed -n 's/^offld: wrote \([^;]*\);.*/\1/p' log)")"
HELD="every target and unit kept its own files, and the library stayed the same"
