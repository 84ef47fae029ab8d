#!/usr/bin/env bash
# A server that is down or silent is an error in bounded time, and no code is generated here in its place.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload; one_target
hipc "${OLD[@]}" dev.hip main.hip
# One port refuses connections, and the other takes them and says nothing. Both close with this shell's pipe.
coproc python3 -c '
import socket, sys
down = socket.socket()
down.bind(("127.0.0.1", 0))
silent = socket.create_server(("127.0.0.1", 0))
print(down.getsockname()[1], silent.getsockname()[1], flush=True)
sys.stdin.read()'
read -r down silent <&"${COPROC[0]}"
links=(timeout 60 "$LD" -shared main.o dev.o -o lib.so "--offload-remote-client=$NEWEST/usr/bin/trexe")
step "down"; rejects "cannot reach the server http://127.0.0.1:$down" "${links[@]}" "--offload-remote=http://127.0.0.1:$down"
has 'Connection refused' "$ERR"
step "silent"
rejects 'has not answered for 2 seconds' "${links[@]}" "--offload-remote=http://127.0.0.1:$silent" --offload-remote-timeout=2
step "no client"
rejects "needs BuildBox's trexe" "${links[@]}" "--offload-remote=http://127.0.0.1:$down" --offload-remote-client=./absent
step "bad options"
rejects 'expected a URL' "${links[@]}" --offload-remote=nonsense
rejects 'expected KEY=VALUE' "${links[@]}" --offload-remote-property=pool
step "nothing was made or left"; [ ! -e lib.so ]; lacks '^offld-' "$(ls)"
step "a link without bitcode needs no server"
echo 'int f(void) { return 1; }' | clang -c -x c - -o plain.o
silent "$LD" -shared plain.o "--offload-remote=http://127.0.0.1:$down" -o plain.so
HELD="clear errors for a refusing port, a silent one and a missing client"
