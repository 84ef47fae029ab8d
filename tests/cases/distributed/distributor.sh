#!/usr/bin/env bash
# --offload-distributor gets all device jobs of a link in one DTLTO job file, and the link has the bytes of a local one.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload distributor
hipc -g "${OLD[@]}" dev.hip main.hip
compiler_only bare clang
away=("$LD" -shared main.o dev.o "--offload-distributor=$DISTRIBUTOR")
for llvm in /usr/lib/llvm-22 bare; do
  for mode in full:2 unit:4; do
    step "${mode%:*} with $llvm"
    options=("--offload-lto=${mode%:*}" "--llvm-dir=$llvm")
    "$LD" -shared main.o dev.o "${options[@]}" -o local.so
    rm -f jobs.log; silent "${away[@]}" "${options[@]}" -o lib.so; cmp local.so lib.so
    same "$(wc -l < jobs.log) $(last_jobs 'len(jobs), common["linker_output"]')" "1 ${mode#*:} lib.so"
    has 'bin/clang$' "$(last_jobs 'common["args"][0]')"
    no_job_folders
  done
  step "split with $llvm"
  options=(--offload-lto=split --offload-partitions=2 "--llvm-dir=$llvm")
  silent "$LD" -shared main.o dev.o "${options[@]}" -o local.so
  silent "${away[@]}" "${options[@]}" -o lib.so; cmp local.so lib.so
  prints 4 last_jobs 'len(jobs)'
done
step "the job file is the same from another folder, with other names for the inputs"
"${away[@]}" -o lib.so; mkdir other; cp main.o other/m.o; cp dev.o other/d.o
(cd other; "$LD" -shared m.o d.o "--offload-distributor=$DISTRIBUTOR" -o lib.so)
same "$(tail -n 1 jobs.log)" "$(cat other/jobs.log)"
step "remarks come back, and a profile goes along"
printf 'kmain:100:10\n 1: 100\n' > profile
options=(-mllvm -pass-remarks-analysis=kernel-resource-usage --offload-linker-arg=--lto-sample-profile=profile)
succeeds "$LD" -shared main.o dev.o "${options[@]}" -o local.so; remarks=$ERR; has VGPRs "$remarks"
succeeds "${away[@]}" "${options[@]}" -o lib.so; same "$ERR" "$remarks"; cmp local.so lib.so
has '\.data' "$(last_jobs 'jobs[0]["inputs"]')"
step "on the line of a device link"
rm jobs.log; "$LD" -shared main.o dev.o "--offload-linker-arg=--offload-distributor=$DISTRIBUTOR" -o lib.so
prints 2 last_jobs 'len(jobs)'
step "the cache stands in front"
"${away[@]}" --offload-cache-dir=cache -o lib.so; rm jobs.log
"${away[@]}" --offload-cache-dir=cache -o again.so; cmp lib.so again.so; [ ! -e jobs.log ]
step "a distributor that copies files without their modes is told so"
sed 's/shutil.copy(/shutil.copyfile(/' "$DISTRIBUTOR" > plain.py; chmod +x plain.py
rejects 'must keep its mode' "${away[@]}" --offload-distributor=./plain.py -o plain.so
step "what stays here says so"
succeeds "${away[@]}" --save-temps -o temps.so; has 'code for gfx90a is generated on this machine: .*save-temps' "$ERR"
echo 'int host_only(void) { return 1; }' | clang -flto -fPIC -c -x c - -o host.o
succeeds "${away[@]}" host.o -o lib.so; has 'code for the host is generated on this machine' "$ERR"
HELD="the same bytes and remarks with and without the plugin, from declared inputs that are named by content"
