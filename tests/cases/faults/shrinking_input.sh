#!/usr/bin/env bash
# An input that is cut while it is mapped gives an error that names it, not a bus error.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
mkfifo out
# A cut within the last page raises no signal, and reads as zeros.
for run in "--fork 100" "--no-fork 100" "--no-fork -8"; do
  step "$run"; mode=${run% *}
  bulk big 8
  # The output is opened after the inputs, and opening a pipe waits for its reader.
  "$LD" "$mode" start.o answer.o big.o -o out 2> messages & linker=$!
  mapped() { local id; for id in $linker $(pgrep -P "$linker"); do grep -qs big.o "/proc/$id/maps" && return; done; return 1; }
  eventually mapped
  truncate -s "${run#* }" big.o
  # Opened for both, the pipe does not wait for a link that has failed already.
  status=0; exec 3<> out; wait $linker || status=$?; exec 3>&-
  same $status 1; has 'error: .*big\.o' "$(cat messages)"
done
HELD="status 1 and the file's name, with and without a fork"
