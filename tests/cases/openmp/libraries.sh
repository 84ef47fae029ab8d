#!/usr/bin/env bash
# Shared libraries and -r register their own images, beside those of the program.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp
cat > other.c <<'C'
int printf(const char *, ...), total(int);
int main(void) {
  int x = 0;
#pragma omp target map(x)
  x = 42;
  printf("%d %d\n", x, total(2));
}
C
# check RUNNER RESULT OPTION...
check() {
  local run=$1 result=$2; shift 2
  make_program "$@"; ompc "$@" other.c
  step "$run: a shared library"
  omp_link "$@" -shared used.o scale.o libparts.a -o libtotal.so
  omp_link "$@" other.o -L. -ltotal -o app; prints "42 $result" "$run" ./app
  step "$run: -r, and then GNU ld"
  omp_link "$@" -r used.o scale.o libparts.a -o sealed.o
  lacks 'llvm\.offloading ' "$(llvm-readelf -SW sealed.o)"; has openmp "$("$LD" inspect --json sealed.o)"
  omp_link "$@" -r other.o -o other_sealed.o
  gcc other_sealed.o sealed.o -Wl,--gc-sections "${HOST_RUNTIME[@]}" -o app; prints "42 $result" "$run" ./app
  step "$run: -r, and then a link with raw objects"
  link_alone other.o sealed.o -o app; prints "42 $result" "$run" ./app
  step "$run: -r needs all the device code"
  refuses "$LD" -r "${RUNTIME[@]}" used.o -o partial.o; has 'undefined.*scaled' "$ERR"; has 'give it all' "$ERR"
}
check on_gfx1100 1006 "${ON_GPU[@]}"
check on_cpu 7 "${ON_CPU[@]}"

step "the host as a device takes what it lacks from the host's libraries"
echo 'int offset(void) { return 50; }' > plain.c; clang -fPIC -c plain.c; llvm-ar rc libplain.a plain.o
omp_link "${ON_CPU[@]}" other.o used.o scale.o libplain.a -o app; prints "42 56" on_cpu ./app
clang -shared plain.o -o libplain.so
omp_link "${ON_CPU[@]}" other.o used.o scale.o -L. -lplain -o app; prints "42 56" on_cpu ./app
step "a library that names no runtime"
link -shared main.o scale.o libparts.a -o libmain.so
link -L. -lmain "${HOST_RUNTIME[@]}" -o app; prints "$RIGHT_ON_CPU" on_cpu ./app
step "a library that is opened and closed"
cat > opener.c <<'C'
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
  void *library = dlopen("libtotal.so", RTLD_NOW);
  printf("%d\n", ((int (*)(int))dlsym(library, "total"))(2));
  return dlclose(library);
}
C
clang opener.c -o opener; prints 7 on_cpu ./opener
HELD="each image is registered once, with its own entries"
