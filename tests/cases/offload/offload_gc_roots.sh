#!/usr/bin/env bash
# --offload-gc keeps the kernels of host code that runs with no relocation leading to it, and says when exports keep all.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload; one_target
cat > k.hip <<'H'
extern "C" __global__ void listed(int *p) { *p = 1; }
extern "C" __global__ void dead(int *p) { *p = 2; }
void unreachable() { dead<<<1, 1>>>(0); }
static void test() { listed<<<1, 1>>>(0); }
#ifndef __HIP_DEVICE_COMPILE__
__attribute__((used, section(SECTION))) static void (*entry)() = test;
#endif
extern "C" __attribute__((weak)) void (*__start_tests[])(), (*__stop_tests[])();
int main() { for (auto it = __start_tests; it < __stop_tests; it++) (*it)(); }
H
compile() { hipc "${OLD[@]}" -ffunction-sections -fdata-sections -DSECTION="\"$1\"" k.hip; }
program() { linkxx k.o "${RT[@]}" -Wl,--offload-gc "$@" -o app; prints listed ./app; bundled listed; }

compile tests
step "a table between __start_ and __stop_"
program; same "$(device_exports app gfx90a)" listed
step "the same table, which --gc-sections is told to keep"
program -Wl,--gc-sections,-z,nostart-stop-gc; same "$(device_exports app gfx90a)" listed

step "a table between a script's symbols"
compile .data.tests
echo 'SECTIONS { .tests : { __start_tests = .; *(.data.tests) __stop_tests = .; } } INSERT BEFORE .data' > tests.ld
program -Wl,-T,tests.ld

step "a library that exports every handle"
warns 'can drop no registered kernel: the output exports the handles of 2 of the 2' "$LD" -shared k.o --offload-gc -o libk.so
has 'version script.*-fvisibility=hidden' "$ERR"
step "the same library, with the remedy"
echo '{ global: listed; local: *; };' > api.map
silent "$LD" -shared k.o --offload-gc --version-script=api.map -o libk.so
same "$(device_exports libk.so gfx90a)" listed
HELD="tables that the linker gathers keep their kernels, and exports that keep all are reported"
