#!/usr/bin/env bash
# The loader stores whole addresses, so no other field may be left to it, even where it may write.
. "$(dirname "$0")/../parts/prelude.sh"
use host
refused() {
  step "$1"
  asm data <<<".data; $1; .globl exported; exported: local: .quad 0"
  rejects "$2 cannot be used against .*recompile with -fPIC" "$LD" "${@:3}" start.o data.o -o out
}
refused '.long local' R_X86_64_32 -pie
refused '.long exported' R_X86_64_32 -shared
refused '.reloc ., R_X86_64_PC64, exported; .quad 0' R_X86_64_PC64 -shared
HELD="a 32-bit address and a 64-bit distance in writable data are errors"
