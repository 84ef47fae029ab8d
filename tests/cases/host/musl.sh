#!/usr/bin/env bash
# musl programs through gcc -B. musl-gcc passes -dynamic-linker even with -static, and a static program
# that names an interpreter crashes at start.
# Differs from lld: it names the interpreter in a static program.
. "$(dirname "$0")/../parts/prelude.sh"
use host startup
musl-gcc -O1 -fPIE -c startup.c
GCC=(musl-gcc -B "$T/.driver" -fuse-ld=lld)
step "dynamic"; runs "$STARTED" startup.o
step "static"; runs "$STARTED" -static startup.o; lacks INTERP "$(segments app)"
HELD="dynamic and static musl programs run"
