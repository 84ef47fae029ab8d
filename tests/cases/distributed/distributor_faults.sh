#!/usr/bin/env bash
# Nothing that a distributor gets wrong is linked or cached, and neither it nor its files outlive the link.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload distributor
hipc "${OLD[@]}" dev.hip main.hip
echo old > lib.so
links=("$LD" -shared main.o dev.o --offload-cache-dir=cache -o lib.so)
# spoils COMMAND PATTERN: the distributor runs COMMAND on its outputs.
spoils() {
  step "$1"; rejects "$2" "${links[@]}" "--offload-distributor=$DISTRIBUTOR" "--offload-distributor-arg=$1"
}
# shellcheck disable=SC2016
{
  spoils 'rm "$@"' 'gfx90a .*no result came back'
  spoils 'truncate -s -1 "$@"' 'damaged'
  spoils 'for f; do printf x | dd of="$f" bs=1 seek=300 conv=notrunc status=none; done' 'damaged'
  spoils 'mv "$1" one; mv "$2" "$1"; mv one "$2"' 'belongs to another job'
  spoils 'echo out of order >&2; exit 7' 'distributor.py failed: it exited with status 7'; has 'out of order' "$ERR"
}
step "a distributor that is not there"; rejects 'cannot run ./absent' "${links[@]}" --offload-distributor=./absent
step "a worker with another LLVM"
rejects 'is .*version 19.*but the link has .*version 22' \
  "${links[@]}" "--offload-distributor=$DISTRIBUTOR" --offload-remote-compiler=/usr/bin/clang-19
step "a worker whose compiler writes no object"
compiler_only bare clang
shell_compiler broken <<'S'
if [ "$1" = -cc1 ] && [[ $* = *-emit-obj* ]]; then echo rubbish > "${!#}"; exit; fi
S
rejects 'is not an object for amdgcn' \
  "${links[@]}" --llvm-dir=bare "--offload-distributor=$DISTRIBUTOR" "--offload-remote-compiler=$T/broken/bin/clang"
step "all that left nothing"; prints old cat lib.so; [ ! -e cache ]; no_job_folders
step "both engines"; rejects 'may not be used together' "${links[@]}" --offload-distributor=d --offload-remote=unix:s

step "the link is killed"
printf '#!/bin/bash\nsleep 100 & echo $! > sleeper.pid; wait\n' > slow; chmod +x slow
"${links[@]}" --no-fork --offload-distributor=./slow & linker=$!
eventually test -s sleeper.pid; { kill -KILL $linker; wait $linker; } 2> /dev/null || true
is_gone() { [[ $(ps -o stat= -p "$1") != [RSD]* ]]; }
eventually is_gone "$(cat sleeper.pid)"; eventually no_job_folders
step "the host link fails"
rejects 'undefined symbol' timeout 60 "${links[@]}" --no-undefined --offload-distributor=./slow; no_job_folders
HELD="missing, damaged, swapped and foreign results were errors; a killed link left no process and no file"
