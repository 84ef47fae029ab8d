#!/usr/bin/env bash
# --update-in-place reuses the old file, and never leaves a torn one under the output's name.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
in_place() { "$LD" --update-in-place "$@" || fail "link failed"; }
"$LD" start.o answer.o -o plain
step "no old output"; in_place start.o answer.o -o app; cmp plain app
step "a longer old output"; head -c 3000000 /dev/urandom >> app; exec 3< app
in_place start.o answer.o -o app; cmp plain app; answers ./app; cmp plain /dev/fd/3; exec 3<&-
step "another name for the old file"; echo old > app; ln app other; in_place start.o answer.o -o app; cmp plain app; same "$(< other)" old
step "an output that is an input"; head -c 100000 /dev/urandom > blob; "$LD" -r -m elf_x86_64 -b binary blob -o both.o
"$LD" -r answer.o both.o -o expected.o; in_place -r answer.o both.o -o both.o; cmp expected.o both.o
step "a kill"; strace -f -qq -o trace -e trace=pwrite64 -e inject=pwrite64:signal=KILL "$LD" --update-in-place start.o answer.o -o app && fail "not killed"
[ ! -e app ] || fail "a torn output has the name"
in_place start.o answer.o -o app; cmp plain app; lacks partial "$(ls -A)"
step "a failed link"; "$LD" --update-in-place start.o -o app 2> errors && fail "reported success"; lacks '^app' "$(ls -A)"
HELD="the file is reused where nothing else sees it, and has the output's name only when whole"
