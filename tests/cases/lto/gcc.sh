#!/usr/bin/env bash
# GCC's plugin: slim and fat objects, archives, static programs, -r, and a link that mixes in LLVM's bitcode.
. "$(dirname "$0")/../parts/prelude.sh"
use offload
"$LD" shims shims > /dev/null; mkdir tmp; export TMPDIR=$T/tmp
echo 'int twice(int), printf(const char *, ...); int main(int n) { printf("%d\n", twice(n + 20)); }' > main.c
echo 'int twice(int v) { return 2 * v; } int unused(void) { return 1; }' > twice.c
for flags in "" -ffat-lto-objects -g -static -no-pie -flto=2; do
  step "gcc -flto $flags"
  gcc -O2 -flto $flags -c main.c twice.c; rm -f libtwice.a; gcc-ar rc libtwice.a twice.o
  gcc -B shims -O2 -flto $flags main.o -L. -ltwice -o app || fail "link failed"
  has offld "$(llvm-readelf -p .comment app)"; prints 42 ./app; lacks ' (twice|unused)$' "$(llvm-nm app)"
done
same "$(ls tmp)" ""
step "C++ that shares groups with static libraries"
echo '#include <vector>
int main() { try { return std::vector<int>().at(3); } catch (std::exception &) { __builtin_puts("caught"); } }' > throw.cpp
g++ -B shims -O2 -flto -static-pie throw.cpp -o app; prints caught ./app
step "a version script may name what only assembly defines"
echo '__asm__(".text; .globl in_assembly; in_assembly: ret");' > assembly.c; echo '{ global: in_assembly; local: *; };' > map
gcc -B shims -flto -shared assembly.c -Wl,--version-script=map -o lib.so; same "$(llvm-nm -Dj --defined-only lib.so)" in_assembly
step "-r"; gcc -B shims -O2 -flto -r main.o twice.o -o both.o; gcc both.o -o app; prints 42 ./app
step "with LLVM's bitcode"
clang -O2 -flto -fPIC -c twice.c -o llvm.o; gcc -B shims -O2 -flto main.o llvm.o -o app; prints 42 ./app
step "without the plugin"; refuses clang --ld-path="$LD" main.o twice.o -o app; has 'main\.o.*GCC' "$ERR"
HELD="GCC's LTO worked, and left no temporary file"
