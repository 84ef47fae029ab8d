#!/usr/bin/env bash
# Under `offld run`, rustc links with offld and not with the lld that it brings. A linker that a build names stays.
. "$(dirname "$0")/../parts/prelude.sh"
export XDG_CACHE_HOME=$T/cache
echo 'fn main() { println!("{}", 6 * 7); }' > main.rs
comment() { readelf -p .comment app; }
for driver in cc clang; do
  step "through $driver"; "$LD" run -- rustc -C linker=$driver main.rs -o app
  prints 42 ./app; has 'Linker: offld' "$(comment)"
done

step "a folder of gcc's -B"; echo 'int main(void) {}' > main.c
mkdir own; ln -s "$(type -P ld.bfd)" own/ld
"$LD" run -- gcc -B own main.c -o app; ./app; lacks offld "$(comment)"
step "gcc's -fuse-ld chooses the flavor"; echo '{ global: long_gone; };' > dead.map
"$LD" run -- gcc main.c -Wl,--version-script=dead.map -o app; has 'Linker: offld' "$(comment)"
has long_gone "$("$LD" run -- gcc -fuse-ld=lld main.c -Wl,--version-script=dead.map -o app 2>&1 || true)"
step "the linker's line names the shim, for CMake"; has "^$T/cache/.*/ld " "$("$LD" run -- gcc main.c -Wl,-v -o app 2>&1)"
HELD="rustc uses offld through gcc and through clang"
