#!/usr/bin/env bash
# Sections that clang's instrumentation and code layout options add.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cat > main.cpp <<'E'
struct A { virtual int f() { return 1; } }; struct B : A { int f() override { return 2; } };
int dead(int v) { return v ? v * 3 : 1; } thread_local int t = 1;
int main(int n, char **) { A *a = n > 1 ? new A : new B; try { if (n) throw a->f() + t; } catch (int v) { printf("%d\n", v); } }
E
for flags in -fbasic-block-sections=all -fbasic-block-address-map -fpatchable-function-entry=4 -fstack-size-section \
  -fexperimental-relative-c++-abi-vtables\ -fno-rtti "-g -fdebug-types-section" "-g -gpubnames" -fno-unique-section-names \
  -fsplit-machine-functions -femulated-tls -fdirect-access-external-data -fno-plt -mcmodel=medium\ -mlarge-data-threshold=0; do
  step "$flags"
  # shellcheck disable=SC2086
  clang++ -include stdio.h -O1 -fPIE -ffunction-sections -fdata-sections $flags -c main.cpp
  runs 3 main.o -lstdc++ -Wl,--gc-sections,--icf=safe; lacks dead "$(symbols app)"
  ld -r main.o -o again.o; runs 3 again.o -lstdc++ -Wl,--gc-sections
done
step "the address sanitizer"; g++ -include stdio.h -fsanitize=address -c main.cpp; ASAN_OPTIONS=detect_leaks=0 runs 3 -fsanitize=address main.o -lstdc++
HELD="metadata sections follow their functions, and each program runs"
