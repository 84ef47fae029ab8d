#!/usr/bin/env bash
# Objects with more than 65,536 sections. In OUT/sections-merged they all fold into .text;
# in OUT/sections-kept each has its own name, so the output needs extended numbering too.
# Usage: make-many-sections.sh OUT
. "$(dirname "$0")/capture.sh"
out=$(realpath -m "$1")
need clang-22 lld-22
mkdir -p "$out"
cd "$out"
for variant in merged:.text.f kept:part; do
  name=sections-${variant%:*}
  seq 0 69999 | sed "s/.*/.section ${variant#*:}&,\"ax\",@progbits; .globl f&; .type f&,@function; f&: mov \$&,%eax; ret/" |
    clang-22 -c -x assembler -Wa,--noexecstack - -o "$name.o"
  capture "$out/$name" clang-22 -shared "$name.o" -o "$name.so"
  rm "$name.o" "$name.so"
done
