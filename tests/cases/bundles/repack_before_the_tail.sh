#!/usr/bin/env bash
# A fat binary that a script puts before other sections moves them when it shrinks, also if a tail follows.
. "$(dirname "$0")/../parts/prelude.sh"
use bundles
code_object gfx906 code.co; : > host
clang-offload-bundler -type=o -bundle-align=4096 -targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx906 \
  -input=host -input=code.co -output=plain.bundle
embed plain.bundle fat.o
clang -c -x assembler - -o tail.o <<<'.section .nv_fatbin,"a"; .quad 1'
clang -O1 -c -x c - -o main.o <<'C'
#include <stdio.h>
static volatile int counter;
extern char __bss_start[], _end[];
int main(void) { counter += 42; printf("%d %d\n", counter, __bss_start <= (char *)&counter && (char *)&counter < _end); }
C
echo 'SECTIONS { .hip_fatbin : { *(.hip_fatbin) } } INSERT BEFORE .bss;' > middle.ld
# With much code around it, main is written before the bundle is ready.
for size in 16 2000000; do
  step "$size bytes of other code"
  clang -c -x assembler - -o filler.o <<<".text; .skip $size"
  link filler.o main.o filler.o fat.o tail.o -Wl,-T,middle.ld,--offload-compress -o app
  prints "42 1" ./app; prints gfx906 each targets app
done
HELD="code finds its variables where they have moved"
