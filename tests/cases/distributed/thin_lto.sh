#!/usr/bin/env bash
# --thinlto-distributor and its companions give the jobs that lld gives.
. "$(dirname "$0")/../parts/prelude.sh"
use distributor offload
echo 'int twice(int), third(void), whole(void); int main(void) { return twice(third()) + whole() != 42; }' > main.c
echo 'static int calls; int twice(int v) { return v * 2 + calls++; }' > twice.c
echo 'int third(void) { return 20; }' > third.c
echo 'int whole(void) { return 2; }' > whole.c
clang -O2 -flto=thin -c main.c twice.c third.c; clang -O2 -flto -c whole.c; llvm-ar rc libthird.a third.o
inputs=(-O2 -flto=thin main.o twice.o whole.o)
away=(clang "--ld-path=$LD" "${inputs[@]}" libthird.a "-fthinlto-distributor=$DISTRIBUTOR" -o app)
step "thin modules, a full one and an archive member"
silent "${away[@]}"; ./app; no_job_folders
prints '3 [4, 2, 2]' last_jobs 'len(jobs), [len(job["inputs"]) for job in jobs]'
lacks 'call.*<(twice|third)>' "$(llvm-objdump -d --disassemble-symbols=main app)"

step "the compiler and its arguments are lld's"
printf '#!/bin/bash\nshift; exec %s "$@"\n' "$LLVM_BIN/clang" > multicall; chmod +x multicall
companions=-Wl,--thinlto-remote-compiler=$T/multicall,--thinlto-remote-compiler-prepend-arg=clang,--lto-O3
companions+=,--thinlto-remote-compiler-arg=-DLAST,--thinlto-distributor-arg=true
"${away[@]}" "$companions"; ./app
ours=$(last_jobs '*common["args"]' | sed 's/ -Xclang [^ ]*//g')
printf '#!/bin/bash\n{ cat "${!#}"; echo; } > jobs.log; exit 1\n' > record; chmod +x record
refuses clang -fuse-ld=lld "${inputs[@]}" third.o -fthinlto-distributor=./record "$companions"
prints "$ours" last_jobs '*common["args"]'

step "--thinlto-cache-dir sends only what an edit touches"
"${away[@]}" -Wl,--thinlto-cache-dir=cache; cp app cold; rm jobs.log
"${away[@]}" -Wl,--thinlto-cache-dir=cache; cmp cold app; [ ! -e jobs.log ]
echo '/**/ int twice(int), third(void), whole(void); int main(void) { return twice(third()) != 40 * whole() / 2; }' > main.c
clang -O2 -flto=thin -c main.c; "${away[@]}" -Wl,--thinlto-cache-dir=cache; ./app; prints 1 last_jobs 'len(jobs)'

step "results that are no objects"
# shellcheck disable=SC2016
{
  rejects 'is not an object' "${away[@]}" '-Wl,--thinlto-distributor-arg=truncate -s -9 "$1"'
  rejects 'no result came back' "${away[@]}" '-Wl,--thinlto-distributor-arg=rm "$2"'
}
step "a shared library"
clang "--ld-path=$LD" -shared -flto=thin -O2 -fPIC twice.c third.c "-fthinlto-distributor=$DISTRIBUTOR" -o libx.so
link main.o whole.o ./libx.so -flto -o app; ./app
step "the objects' properties survive"
clang "--ld-path=$LD" -shared -nostdlib -flto=thin -fcf-protection third.c "-fthinlto-distributor=$DISTRIBUTOR" -o libcet.so
has 'IBT, SHSTK' "$(llvm-readelf -n libcet.so)"
step "an LLVM without the plugin sends the bitcode as one job"
compiler_only bare clang; silent "${away[@]}" -Wl,--llvm-dir=bare; ./app; prints 1 last_jobs 'len(jobs)'
step "what a distributor cannot do stays here, and says so"
succeeds "${away[@]}" -gsplit-dwarf -g; has 'generated on this machine: .*dwo_dir' "$ERR"; ./app
step "--save-temps keeps the job file"
succeeds "${away[@]}" -Wl,--save-temps; ./app; [ -s offld-jobs.0/jobs.json ]
HELD="the programs ran; the arguments were lld's; the cache spared the jobs that an edit did not touch"
