#!/usr/bin/env bash
# Outputs that are not plain new files behave as with lld.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
LINK=("$LD" start.o answer.o --build-id)
"${LINK[@]}" -o plain

step "/dev/null"; "${LINK[@]}" -o /dev/null; [ -c /dev/null ]
step "standard output"
"${LINK[@]}" -o - | cmp - plain; [ ! -e ./- ]
"${LINK[@]}" -o /dev/fd/1 > redirected; cmp redirected plain
step "a named pipe"
mkfifo pipe; cat pipe > piped & "${LINK[@]}" -o pipe; wait $!; cmp piped plain; [ -p pipe ]
step "a pipe whose reader has left"
bulk big 8
refuses bash -c 'set -o pipefail; "$@" big.o -o - | true' - "${LINK[@]}"; has 'Broken pipe' "$ERR"

step "a symbolic link is replaced, and a hard link is parted"
echo old > target; ln -s target soft; ln target hard; ln -s nowhere dangling
for out in soft hard dangling; do "${LINK[@]}" -o $out; [ ! -L $out ]; cmp $out plain; done
prints old cat target

step "a running program"
cp "$(type -P cat)" busy; ./busy pipe > heard &
exec 3> pipe; "${LINK[@]}" -o busy; echo alive >&3; exec 3>&-; wait $!
prints alive cat heard; answers ./busy

step "an output that is an input"
"$LD" -r start.o answer.o -o start.o; "$LD" start.o -o start.o; answers ./start.o

step "modes"
(umask 027; "$LD" -shared answer.o -o lib.so; "$LD" -r answer.o -o part.o)
prints $'750\n640' stat -c %a lib.so part.o
HELD="devices, pipes, links, a running program and an input as the output; modes follow the umask"
