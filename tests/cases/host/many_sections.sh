#!/usr/bin/env bash
# An object with 66,000 function sections (extended section indexes) gives a program patchelf can edit.
. "$(dirname "$0")/../parts/prelude.sh"
awk 'BEGIN { for (i = 0; i < 66000; i++)
  printf ".section .text.f%d,\"axG\",@progbits,f%d,comdat\n.weak f%d\nf%d: mov $%d, %%eax\nret\n", i, i, i, i, i
  print ".section .note.GNU-stack,\"\",@progbits" }' > many.s
echo 'int printf(const char *, ...), f7(void), f65999(void); int main(void) { printf("%d %d\n", f7(), f65999()); }' > main.c
clang -c many.s main.c
for gc in --no-gc-sections --gc-sections; do
  step "66,000 sections with $gc"
  link main.o many.o -Wl,$gc -o app
  patchelf --set-rpath '$ORIGIN/../lib' app || fail "patchelf refused the output"
  prints '$ORIGIN/../lib' patchelf --print-rpath app
  prints "7 65999" ./app
done
step "--gc-sections drops unused functions"
syms=$(llvm-nm app); has ' f65999$' "$syms"; lacks ' f40000$' "$syms"
HELD="sections past index 65,280 resolve, unused ones are dropped, patchelf edits the result"
