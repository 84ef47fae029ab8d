#!/usr/bin/env bash
# Where GNU ld looks for libraries, scripts and lists.
. "$(dirname "$0")/../parts/prelude.sh"
use gnu
c a -fPIC <<<'int one(void) { return 1; } int two(void) { return 2; }'
c main <<<'int main(void) { printf("%d\n", one()); }'
mkdir -p lists root/usr/local/lib root/maps other
echo '{ two; };' > lists/two.list
for option in --dynamic-list --export-dynamic-symbol-list; do
  step "$option"; runs 1 main.o a.o -Llists "-Wl,$option=two.list"; has two "$(exports app)"; lacks one "$(exports app)"
done
step "a version script below the sysroot"; echo '{ global: one; local: *; };' > root/maps/one.map
ld -shared a.o --sysroot=root -L=/maps --version-script=one.map -o liba.so; prints one exports liba.so

step "the default folders"; ar rc root/usr/local/lib/liblocal.a a.o
ld -shared --sysroot=root -u one -llocal start.o -o liba.so; runs 1 main.o -la
rejects llocal "$LD" -shared --sysroot=root -nostdlib start.o -llocal -o b.so

step "a script's folder comes before the default ones, also for a name that was found there already"
mkdir own; ld -shared a.o -soname early -o root/usr/local/lib/libtwice.so; ld -shared a.o -soname late -o own/libtwice.so
echo 'INPUT(-ltwice) SEARCH_DIR(own) INPUT(-ltwice)' > twice.ld
ld -shared --sysroot=root twice.ld start.o -o user.so; prints "early late" needed user.so

step "libraries for another machine are passed over"
asm narrow --32 <<<'.globl one; one: ret'; ar rc other/liba.a narrow.o; ld.bfd -m elf_i386 -shared narrow.o -o other/liba.so
ld -shared -Lother -L. start.o -la -o user.so; prints liba.so needed user.so
GCC=(gcc -B "$T/.driver" -Lother -L.); runs 1 main.o -la
HELD="each file is found where GNU ld finds it"
