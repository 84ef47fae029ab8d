#!/usr/bin/env bash
# A big host-only link: one shared library from the LLVM and clang static archives.
# Only Polly's entry point stays undefined.
# Makes OUT/llvm. Usage: make-llvm.sh OUT
. "$(dirname "$0")/capture.sh"
out=$(realpath -m "$1")
need llvm-22-dev libclang-22-dev clang-22 lld-22
mapfile -t archives < <(printf "%s\n" /usr/lib/llvm-22/lib/lib{LLVM,clang[A-Z]}*.a |
  grep -v -E 'Debuginfod|Exegesis|TableGen|OptDriver|Daemon|IncludeFixer')
capture "$out/llvm" clang++-22 -shared -Wl,-z,relro,-soname,libeverything.so,--gc-sections,-Bsymbolic-functions \
  -Wl,--whole-archive "${archives[@]}" -Wl,--no-whole-archive \
  -l:lib{z.so.1,zstd.so.1,ffi.so.8,edit.so.2,xml2.so.2,z3.so.4} -o "$out/llvm.so"
rm "$out/llvm.so"
