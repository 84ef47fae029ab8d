#!/usr/bin/env bash
# With -mcmodel=large, which people add to get past fat binary overflows, clang names function sections
# .ltext.<name>. A linker that keeps each as an output section passes 64k and patchelf gives up.
# Differs from lld: it keeps each .ltext.* as an output section.
. "$(dirname "$0")/../parts/prelude.sh"
echo 'template <int N> int t() { return N; } int use() { return t<1>(); }' > t.cpp
clang++ -mcmodel=large -c t.cpp
has '\.ltext\._Z1t' "$(llvm-readelf -SW t.o)"
awk 'BEGIN { for (i = 0; i < 66000; i++)
  printf ".section .ltext.f%d,\"axl\",@progbits\n.globl f%d\nf%d: mov $%d, %%eax\nret\n", i, i, i, i
  print ".section .note.GNU-stack,\"\",@progbits" }' > many.s
echo 'int printf(const char *, ...), f7(void), f65999(void); int main(void) { printf("%d %d\n", f7(), f65999()); }' > main.c
clang -c many.s; clang -mcmodel=large -c main.c
step "linking 66,000 .ltext sections"
link main.o many.o -Wl,--no-gc-sections -o app
prints "7 65999" ./app
step "patchelf on a large-model program"
patchelf --set-rpath '$ORIGIN' app || fail "refused; section count $(llvm-readelf -h app | sed -n 's/.*Number of section headers: *//p')"
prints "7 65999" ./app
HELD="66,000 .ltext sections give a program that patchelf edits and that still runs"
