#!/usr/bin/env bash
# A link through BuildGrid and two buildbox-workers has the bytes of a local one, runs no job when it is repeated from
# another folder, and survives the death of a worker.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload
"$ROOT/scripts/cluster.sh" cluster > cluster.log 2>&1 & cluster=$!
stop_cluster() { local status=$?; kill $cluster 2> /dev/null || true; wait $cluster || true; return $status; }
trap 'set +e; stop_cluster; conclude' EXIT
hipc "${OLD[@]}" dev.hip main.hip
# The workers' clang counts the jobs. While `hold` exists, a job says which worker has it and waits.
shell_compiler workers <<S
if [ "\$1" != -cc1 ]; then echo job >> $T/ran; fi
if [ -e $T/slow ]; then sleep 7; fi
if rmdir $T/hold 2> /dev/null; then
  runner=\$PPID; echo \$(ps -o ppid= -p \$runner) \$runner \$\$ > $T/held; exec sleep 60
fi
if rmdir $T/spoil 2> /dev/null; then echo rubbish > "\${!#}"; exit; fi
S
jobs_run() { wc -l < "$T/ran"; : > "$T/ran"; }
until [ -s cluster/url ]; do kill -0 $cluster || fail "$(cat cluster.log)"; sleep 0.2; done
PATH=$PATH:$NEWEST/usr/bin
remote=("--offload-remote=$(cat cluster/url)" "--offload-remote-compiler=$T/workers/bin/clang")
links=("$LD" -shared main.o dev.o)

for mode in full unit split; do
  step "$mode: the bytes of a local link"
  "${links[@]}" --offload-lto=$mode -o $mode.so
  silent "${links[@]}" --offload-lto=$mode "${remote[@]}" -o lib.so; cmp $mode.so lib.so
  [ "$(jobs_run)" -ge 2 ] || fail "too few jobs ran"
  step "$mode: no job from another folder"
  mkdir $mode; cp main.o dev.o $mode
  mkdir $mode/a:b; (cd $mode; TMPDIR=$PWD/a:b "$LD" -shared "$PWD"/{main,dev}.o --offload-lto=$mode "${remote[@]}" -o other.so)
  cmp $mode.so $mode/other.so; prints 0 jobs_run
done
one=("${links[@]}" --offload-arch=gfx90a)
step "another build of LLVM at the same path is another job"
shell_compiler llvm <<<:; "${one[@]}" --llvm-dir=llvm "${remote[@]}" -o lib.so; prints 1 jobs_run
touch llvm/bin/clang; "${one[@]}" --llvm-dir=llvm "${remote[@]}" -o lib.so; prints 0 jobs_run
shell_compiler llvm <<<': rebuilt'; "${one[@]}" --llvm-dir=llvm "${remote[@]}" -o lib.so; prints 1 jobs_run
step "platform properties"
silent "${one[@]}" "${remote[@]}" --offload-remote-property=pool=loopback -o lib.so; prints 1 jobs_run
rejects 'has given no result in 2 seconds' \
  "${one[@]}" "${remote[@]}" --offload-remote-property=pool=empty --offload-remote-job-timeout=2 -o lib.so
step "no worker takes the job"
rejects 'no worker of .* has taken a job for 3 seconds' timeout 60 "${one[@]}" "${remote[@]}" \
  --offload-remote-property=pool=empty --offload-remote-queue-timeout=3 -o lib.so
step "jobs that run, or wait behind those, may take longer than that"
touch slow
silent "${links[@]}" --lto-O1 --offload-lto=unit "${remote[@]}" --offload-remote-queue-timeout=6 -o lib.so
rm slow; prints 4 jobs_run
step "an error of the compiler is shown, and not tried again"
rejects 'Unknown command line argument' "${one[@]}" "${remote[@]}" -mllvm -amdgpu-nonsense -o lib.so; prints 1 jobs_run
lacks INFO "$ERR"
step "a damaged result is made again, past the server's cache"
"${one[@]}" --lto-O0 -o local.so; mkdir spoil
succeeds "${one[@]}" --lto-O0 "${remote[@]}" -o lib.so; has 'again: .*damaged' "$ERR"; cmp local.so lib.so; prints 2 jobs_run

# interrupted LEVEL COMMAND: runs COMMAND while a job is out, with the ids of its worker, its runner and its clang.
interrupted() {
  "${one[@]}" "--lto-O$1" -o local.so; rm -f held; mkdir hold
  "${one[@]}" "--lto-O$1" "${remote[@]}" -o lib.so 2> log & local linker=$!
  eventually test -s held; read -r worker runner job < held
  "$2"; wait $linker || fail "$(cat log)"; cmp local.so lib.so; prints 2 jobs_run
}
kill_job() { kill -KILL "$job"; }
kill_worker() { has "^$worker\$" "$(cat cluster/worker-?.pid)"; kill -KILL "$worker" "$runner" "$job"; }
step "a job is killed"; interrupted 1 kill_job; has 'again: .*status 137' "$(cat log)"
step "a worker is killed"; interrupted 3 kill_worker

step "the server falls silent in mid-link"
rm held; mkdir hold
timeout 100 "${one[@]}" --offload-export='*' "${remote[@]}" --offload-remote-timeout=3 -o lib.so 2> log & linker=$!
eventually test -s held; read -r worker runner job < held; kill -STOP "$(cat cluster/server.pid)"
status=0; wait $linker || status=$?; kill "$job"
same $status 1; has 'has not answered for 3 seconds' "$(cat log)"; cmp local.so lib.so
HELD="the same bytes; no job from another folder; a killed job, a killed worker and a damaged result changed nothing"
