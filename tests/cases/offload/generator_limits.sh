#!/usr/bin/env bash
# All targets are compiled at once, also on one thread, unless --offload-jobs, --offload-memory or make says less.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload
echo '__global__ void k() {}' > k.hip; GPU=(-nogpulib --offload-arch=gfx900,gfx90a,gfx1100); hipc "${OLD[@]}" k.hip
# Each generator waits until WANTED have started, and notes how many are running when it goes on.
shell_compiler llvm <<E
cd "$T"; touch started/\$\$ running/\$\$
for _ in {1..600}; do [ "\$(ls started | wc -l)" -lt "\$WANTED" ] || break; sleep .05; done
sleep .1; ls running | wc -l >> counts; sleep .1; rm running/\$\$
E
at_once() {
  rm -rf started counts; mkdir -p started running
  WANTED=$1 "${@:2}" || fail "link failed"; same "$(sort -n counts | tail -n 1)" "$1"
}
link=("$LD" -shared k.o --llvm-dir=llvm -o lib.so)
step "three jobs on one thread"; at_once 3 "${link[@]}" --offload-jobs=3 --threads=1
step "two jobs"; at_once 2 "${link[@]}" --offload-jobs=2
step "little memory"; at_once 1 "${link[@]}" --offload-jobs=3 --offload-memory=1M
printf 'all:\n\t+%s\n' "${link[*]} --offload-jobs=3" > Makefile
step "make -j2"; at_once 2 make -s -j2
HELD="the bounds held, and were used"
