#!/usr/bin/env bash
# The checks that all other cases rely on fail when they should.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
# verdict COMMANDS: the first word of the report of a case that runs them.
verdict() {
  bash -c ". '$PARTS/prelude.sh'; use refuses; $1; HELD=all" inner 2> /dev/null | grep -oE '^(PASS|FAIL)' || true
}
passes() { step "$1"; same "$(verdict "$1")" PASS; }
fails() { step "$1"; same "$(verdict "$1")" FAIL; }

passes 'refuses sh -c "echo error; exit 1"'
fails 'refuses sh -c "echo error"'
fails 'refuses false'
fails 'refuses sh -c "echo error; exit 139"'
fails 'refuses sh -c "echo offld: error: internal error at lib.rs:1:1; exit 1"'
fails 'refuses sh -c "echo thread main has overflowed its stack; exit 1"'
fails 'rejects this sh -c "echo that; exit 1"'
fails 'warns this sh -c "echo this"'
fails 'silent echo noise'
passes 'lacks this that'
fails 'lacks this this'
fails 'lacks "(" that'
fails 'lacks this "$(fail inside)"'
fails 'prints 1 sh -c "echo 1; exit 1"'
fails 'exit 0'
HELD="a crash, a bad pattern and a failure in a subshell each fail a case"
