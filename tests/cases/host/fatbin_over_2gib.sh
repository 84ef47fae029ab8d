#!/usr/bin/env bash
# A library whose .hip_fatbin is over 2 GiB links with no linker script, loads, and unwinds.
# Needs about 2.1 GiB of free disk.
# Differs from lld: it needs a script.
. "$(dirname "$0")/../parts/prelude.sh"
use loader sparse
SIZE=$((2048 * 1024 * 1024 + 65536))
blob big HEADHEADTAILTAIL; grow big.o $SIZE
blob small SECONDFATBINARY.
cat > lib.cpp <<E
#include <cstring>
struct wrapper { unsigned magic, version; const char *bundle; void *unused; };
extern __attribute__((visibility("hidden"))) wrapper big, small;
static volatile int data = 40, bss;
__attribute__((noinline)) static void thrower() { throw data + 2; }
extern "C" int probe() {
  if (memcmp(big.bundle, "HEADHEAD", 8) || memcmp(big.bundle + ${SIZE}L - 8, "TAILTAIL", 8)) return -1;
  if (memcmp(small.bundle, "SECONDFATBINARY.", 16)) return -2;
  if (((long)big.bundle | (long)small.bundle) % 4096) return -3;
  try { thrower(); } catch (int v) { return v + bss; }
  return -4;
}
E
clang++ -O1 -fPIC -c lib.cpp
step "linking past 2 GiB of device code"
linkxx -shared lib.o big.o small.o -Wl,--build-id=none -o lib.so
step "loading the library"
prints 42 ./load ./lib.so
HELD="both ends of a 2 GiB fat binary and the one after it are readable; host data and exceptions work"
