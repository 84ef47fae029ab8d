#!/usr/bin/env bash
# Links work within the bounds that build farms set, and with what a careless parent passes on.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
bulk big 8; clang -O1 -flto -c answer.c -o bitcode.o
links() { rm -f app; "$@" -o app || fail "link failed"; answers ./app; }

for megabytes in 700 1100 1200; do
  step "$megabytes MiB of address space"
  links prlimit --as=$((megabytes << 20)) "$LD" start.o bitcode.o big.o --threads=16
done

step "threads that all start before an input is opened"
bulk huge 100; slow_opens=(strace -f -o trace -e trace=openat -e inject=openat:delay_enter=20000)
links "${slow_opens[@]}" prlimit --as=$((700 << 20)) "$LD" start.o answer.o huge.o --threads=16

step "an ignored SIGCHLD"
links env --ignore-signal=CHLD "$LD" start.o bitcode.o big.o

step "no thread can be started"
# Threads start with clone3, and processes with clone.
without_threads=(strace -f -o trace -e inject=clone3:error=EAGAIN)
links "${without_threads[@]}" "$LD" start.o answer.o big.o --threads=4; has INJECTED "$(cat trace)"
llvm-ar rc big.a big.o big.o big.o big.o big.o
links "${without_threads[@]}" "$LD" start.o answer.o -L. -l:big.a --threads=4
has 'no device code' "$("${without_threads[@]}" "$LD" inspect answer.o)"

step "a TMPDIR that LLVM cannot use"
mkdir 'half%d'; links env TMPDIR="$PWD/half%d" "$LD" start.o bitcode.o

step "/dev/null needs no room"
silent prlimit --fsize=4096 "$LD" start.o answer.o big.o -o /dev/null
HELD="the links succeed, and their programs run"
