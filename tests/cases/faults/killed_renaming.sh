#!/usr/bin/env bash
# No temporary name stays, whatever stops the link between making that name and renaming it.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
mkdir out; "$LD" start.o answer.o -o new
# relink STRACE-OPTION...: links over an old output, in a process group whose id goes to the file `group`.
relink() { echo old > out/app; strace -f -o trace "$@" setsid bash -c 'echo $$ > group; exec "$@"' - "$LD" start.o answer.o -o out/app; }
has_temporary() { compgen -G 'out/.offld*' > /dev/null; }
kill_while_held() {
  relink "$@" 2> /dev/null & local tracer=$!
  eventually has_temporary; kill -KILL -- "-$(cat group)"
  wait $tracer || true
  prints app ls -A out; cmp -s out/app new || prints old cat out/app
}
cannot_link=(-e inject=linkat:error=EOPNOTSUPP)

step "the link's process group is killed"
kill_while_held -e inject=/rename:delay_enter=2s
step "the same where the file must be copied, as on NFS"
kill_while_held "${cannot_link[@]}" -e inject=fdatasync:delay_enter=2s; prints old cat out/app

step "the process that renames is killed"
refuses relink -e inject=/rename:error=EINTR:signal=KILL; has 'out/app' "$ERR"
prints app ls -A out; prints old cat out/app

step "the disk is found full after the copy"
refuses relink "${cannot_link[@]}" -e inject=fdatasync:error=ENOSPC; has 'out/app: No space left' "$ERR"
prints app ls -A out; prints old cat out/app

step "a copy that succeeds"
relink "${cannot_link[@]}"; prints app ls -A out; answers out/app
step "no process can be started"
relink -e inject=clone:error=EAGAIN; prints app ls -A out; answers out/app
HELD="the folder holds the old output or the new one, and nothing else"
