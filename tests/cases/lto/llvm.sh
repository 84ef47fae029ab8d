#!/usr/bin/env bash
# Host LTO, full and thin, through the plugin, without -plugin, and with the compiler alone.
. "$(dirname "$0")/../parts/prelude.sh"
use offload
cat > main.cpp <<'E'
#include <cstdio>
#include <stdexcept>
inline int &counter() { static int n; return n; }
int inlined(int), from_native(), from_archive(); void raise_it();
__attribute__((weak)) int overridden() { return 0; }
int for_native() { return ++counter(); }
int main() {
  try { raise_it(); } catch (std::exception &e) { std::printf("%s ", e.what()); }
  int sum = from_native(); std::printf("%d %d %d %d\n", inlined(2), sum + counter(), from_archive(), overridden());
}
E
echo '#include <stdexcept>
int inlined(int v) { return v * 21; } int unused() { return 1; } void raise_it() { throw std::runtime_error("caught"); }' > b.cpp
echo 'inline int &counter() { static int n; return n; } int for_native(); int overridden() { return 9; }
int from_native() { counter() += 10; return for_native(); }' > native.cpp
echo 'int from_archive() { return 7; }' > member.cpp; echo 'int unused() { return 2; }' > spare.cpp
clang++ -O2 -c native.cpp; compiler_only amd clang; compiler_only old clang-15; "$LD" shims shims > /dev/null
while read -r compiler mode link; do
  step "$compiler $mode $link"
  "$compiler" -O2 -fPIE "$mode" -c main.cpp b.cpp member.cpp spare.cpp; rm -f libm1.a; llvm-ar rc libm1.a member.o spare.o
  clang++ -B shims -O2 "$mode" "$link" main.o native.o b.o libm1.a -Wl,--gc-sections,--fatal-warnings -o app || fail "link failed"
  has offld "$(llvm-readelf -p .comment app)"; prints 'caught 42 22 7 9' ./app; lacks 'inlined|unused' "$(llvm-nm app)"
done <<E
clang++ -flto --ld-path=$LD
clang++ -flto=thin --ld-path=$LD
clang++ -flto -fuse-ld=lld
clang++ -flto=thin -fuse-ld=lld
clang++ -flto -Wl,--llvm-dir=amd
clang++ -flto=thin -Wl,--llvm-dir=amd
clang++-15 -flto -Wl,--llvm-dir=old
clang23 -flto -Wl,--llvm-dir=${CLANG23%/bin/*}
E
HELD="code was inlined across files, and machine code kept what it needs"
