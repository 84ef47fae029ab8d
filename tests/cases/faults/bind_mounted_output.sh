#!/usr/bin/env bash
# An output that is a bind mount cannot be renamed over, so it is copied in place.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
# Mounting takes a privilege. This is how the kernel answers a rename over a mount point.
mounted() { strace -f -qq -o /dev/null -e trace=/^rename -e inject=/^rename:error=EBUSY "$LD" "$@"; }
head -c 100000 /dev/zero > app; ln app same_file
step "a failed link"; mounted start.o -o app 2> /dev/null && fail "reported success"; same "$(stat -c %s app)" 100000
step "the link"; mounted start.o answer.o -o app; answers ./same_file
"$LD" start.o answer.o -o plain; cmp plain app; lacks '^\.offld' "$(ls -A)"
HELD="the same file holds the whole output, and can be run"
