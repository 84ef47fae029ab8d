#!/usr/bin/env bash
# link variables, indirect functions and device constructors work, and --offload-gc keeps what they need.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp
cat > declared.cpp <<'C'
extern "C" int printf(const char *, ...);
int linked = 1;
#pragma omp declare target link(linked)
int doubled(int x) { return 2 * x; }
#pragma omp declare target to(doubled) indirect
#pragma omp declare target
volatile int seed = 20;
struct Made { int value; Made() : value(seed + 2) {} ~Made() { seed = 0; } } made;
int unused_variable = 7;
#pragma omp end declare target
int never_called(int x) {
#pragma omp target map(x)
  x++;
  return x;
}
#ifdef __AMDGCN__
extern "C" void *__llvm_omp_indirect_call_lookup(void *);
#define ON_DEVICE __llvm_omp_indirect_call_lookup
#else
#define ON_DEVICE
#endif
__attribute__((constructor(101))) static void early() {
  int x = 0;
#pragma omp target map(x)
  x = 9;
  printf("%d ", x);
}
int main() {
  unsigned long function = (unsigned long)doubled;
  int results[3];
  linked = 11;
  made.value = 0;
#pragma omp target map(to: linked) map(from: results)
  {
    int (*call)(int) = (int (*)(int))ON_DEVICE((void *)function);
    results[0] = linked, results[1] = made.value, results[2] = call(4);
  }
  printf("%d %d %d\n", results[0], results[1], results[2]);
}
C
# check RUNNER TARGET OPTION...
check() {
  ompc "${@:3}" -ffunction-sections -fdata-sections declared.cpp
  OMPCC=clang++ omp_link "${@:3}" declared.o -o app
  prints "9 11 22 8" "$1" ./app; has 'never_called.*unused_variable' "$(image_exports app "$2")"
  OMPCC=clang++ omp_link "${@:3}" declared.o -Wl,--offload-gc -o small
  prints "9 11 22 8" "$1" ./small; lacks 'never_called|unused_variable' "$(image_exports small "$2")"
}
step "gfx1100"; check on_gfx1100 gfx1100 "${ON_GPU[@]}"
step "the host as a device"; check on_cpu x86_64 "${ON_CPU[@]}"
step "a program without target regions still has its devices"
echo 'int printf(const char *, ...), omp_get_num_devices(void); int main(void) { printf("%d\n", omp_get_num_devices()); }' > count.c
ompc "${ON_CPU[@]}" count.c; omp_link "${ON_CPU[@]}" count.o -o count; prints 4 on_cpu ./count
step "and needs no offload runtime if it names none"
link count.o -lomp -o count; prints 0 on_cpu ./count
HELD="each kind of entry works, with and without --offload-gc"
