#!/usr/bin/env bash
# A large link runs in a child. Whichever of the two is killed, the other ends too.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
bulk big 8; mkfifo out
# The link waits for a reader of its output, so it is certain to be under way.
begin() {
  "$LD" start.o answer.o big.o -o out 2> messages & parent=$!
  eventually pgrep -P $parent > child; child=$(head -1 child)
}
ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

for signal in KILL TERM; do
  step "SIG$signal to the parent"
  begin; kill -$signal $parent; wait $parent 2> /dev/null || true
  eventually ended "$child"
done

step "SIGKILL to the child"
begin; kill -KILL "$child"; status=0; wait $parent || status=$?
same $status 1; has 'killed by signal 9' "$(cat messages)"
HELD="no process outlives a killed link, and a killed child is reported"
