#!/usr/bin/env bash
# A name has the strictest visibility of all its declarations and definitions, also of those that LTO drops.
. "$(dirname "$0")/../parts/prelude.sh"
use offload
compiler_only amd clang
# The first pair is defined in bitcode. The second is defined in machine code, and LTO drops the code that uses it.
cat > defined.c <<'X'
#pragma GCC visibility push(default)
int secret[4] = {1}, pinned[4] = {2}, open[4] = {3};
X
cat > declared.c <<'X'
__attribute__((visibility("hidden"))) extern int secret[4], native_secret[4];
__attribute__((visibility("protected"))) extern int pinned[4], native_pinned[4];
__attribute__((visibility("hidden"))) int unused(int x) { return native_secret[x] + native_pinned[x]; }
__attribute__((visibility("default"))) int sum(int x) { return secret[x] + pinned[x]; }
X
cat > native.c <<'X'
#pragma GCC visibility push(default)
extern int secret[4];
int native_secret[4] = {4}, native_pinned[4] = {5};
int next(void) { return secret[1]++; }
X
exports() { llvm-readelf --dyn-syms "$1" | awk '$5 == "GLOBAL" { print $8 ":" $6 }' | sort | xargs; }
want="native_pinned:PROTECTED next:DEFAULT open:DEFAULT pinned:PROTECTED sum:DEFAULT"
for target in "-fPIC -flto" "-fPIC -flto=thin" "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -flto"; do
  read -ra flags <<< "$target"
  clang -O2 "${flags[@]}" -c defined.c declared.c; clang -O2 "${flags[@]}" -fno-lto -c native.c
  for route in --no-fork --llvm-dir=amd; do
    step "$target, $route"
    "$LD" "$route" -shared defined.o declared.o native.o -o lib.so || fail "link failed"; same "$(exports lib.so)" "$want"
  done
done
step "the program runs"
clang -O2 -fPIC -flto -c defined.c declared.c; clang -O2 -fPIC -c native.c; link -shared defined.o declared.o native.o -o lib.so
echo 'int printf(const char *, ...), sum(int), pinned[4] = {70}; int main(void) { printf("%d\n", sum(0)); }' > main.c
link main.c ./lib.so -o app; prints 3 ./app
HELD="hidden and protected declarations counted, on the host and the device and on both routes"
