#!/usr/bin/env bash
# The INSERT AFTER .bss script that projects already ship is accepted and has its effect.
. "$(dirname "$0")/../parts/prelude.sh"
use loader sparse
echo 'SECTIONS { .hip_fatbin : ALIGN(4096) { KEEP(*(.hip_fatbin)) } } INSERT AFTER .bss;' > tail.ld
blob one FIRSTFATBINARY..; blob two SECONDFATBINARY.
cat > lib.c <<'E'
#include <string.h>
extern struct { unsigned magic, version; const char *bundle; void *unused; } one, two;
static volatile char zeroes[1 << 20]; static __thread int tls = 42;
int probe(void) {
  for (int i = 0; i < sizeof zeroes; i++) { if (zeroes[i]) return -1; zeroes[i] = 1; }
  if (memcmp(one.bundle, "FIRSTFATBINARY..", 16) || memcmp(two.bundle, "SECONDFATBINARY.", 16)) return -2;
  return ((long)one.bundle | (long)two.bundle) % 4096 ? -3 : tls++;
}
E
clang -O1 -fPIC -c lib.c
step "linking with the script"
link -shared lib.o one.o two.o -Wl,-T,tail.ld,--gc-sections -o lib.so
step "loading the library"
prints 42 ./load ./lib.so
step ".hip_fatbin has the highest address"
same "$(llvm-readelf -SW lib.so | sed -n 's/^ *\[ *[0-9]*\] //p' | awk '$7 ~ /A/ { print $3, $1 }' | sort | tail -1 | cut -d' ' -f2)" .hip_fatbin
HELD=".hip_fatbin is last and page aligned, and .bss before it is zero and writable"
