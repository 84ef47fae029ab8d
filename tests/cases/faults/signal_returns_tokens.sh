#!/usr/bin/env bash
# SIGTERM and SIGINT give the jobserver's tokens back before the link ends.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
bulk big 8; mkfifo tokens stalled.o; exec 3<> tokens
has_no_token() { ! read -r -t 0 <&3; }
# A shell has its background commands ignore SIGINT.
LINK=(env --default-signal "$LD" --threads=3)
for signal in TERM INT; do
  for fork in --fork --no-fork; do
    step "SIG$signal, $fork"; printf ++ >&3
    # The link takes its tokens, and then waits for an input that never comes.
    MAKEFLAGS="-j3 --jobserver-auth=fifo:$T/tokens" "${LINK[@]}" $fork start.o answer.o big.o stalled.o -o app &
    eventually has_no_token; kill -s $signal $!
    status=0; wait $! || status=$?; same "$(kill -l $status)" $signal
    same "$(dd iflag=nonblock bs=16 count=1 status=none < tokens)" ++
  done
done
HELD="both tokens come back, and the link still ends by the signal"
