#!/usr/bin/env bash
# Libraries with one --offload-kpack-name share archives, in any order and at once, and never get each other's code.
. "$(dirname "$0")/../parts/prelude.sh"
use kpack
TARGETS=(-nogpulib "--offload-arch=gfx900,gfx1100")
three_units; gpuxx u1.hip u2.hip u3.hip main.hip
clang -c -fPIC -x c - -o atexit.o <<<'int atexit(void (*function)(void)) { return 0; }'
# library PATH OBJECT [OPTION...]: the archives are beside the top folder's libraries.
library() {
  mkdir -p "${1%/*}"
  "$LD" -shared "${@:2}" atexit.o --offload-kpack-dir="${1%%/*}/.kpack" --offload-kpack-name=units -o "$1"
}
count() { table "$1" "len(table['toc'])"; }

step "one after another"; for n in 3 2 1; do library serial/lib$n.so u$n.o; done
prints "units_gfx1100.kpack units_gfx900.kpack" files_in serial/.kpack
step "at once"
for round in 1 2 3 4 5; do
  for n in 1 2 3; do library round$round/lib$n.so u$n.o & done; wait
  diff -r serial round$round
done
linkxx main.o -Lserial -l1 -l2 -l3 "${HIP_RT[@]}" -Wl,-rpath,"$T/serial" -o app
prints "496 992 1488" with_reader gfx1100 ./app
step "each library shows only its own"; prints only/gfx900.co "$LD" extract serial/lib2.so --offload-arch=gfx900 -o only
has ' k2$' "$(llvm-nm only/gfx900.co)"

step "linking again replaces one library's entries"
sed -i 's/2 \* TID/5 * TID/' u2.hip; gpuxx u2.hip
library serial/lib2.so u2.o --offload-arch=gfx1100 --no-offload-compress
prints 3 count serial/.kpack/units_gfx1100.kpack; prints 2 count serial/.kpack/units_gfx900.kpack
prints "496 2480 1488" with_reader gfx1100 ./app

step "a link that fails leaves the archives alone"; cp -r serial before
refuses library serial/lib2.so u1.o -z defs
refuses library serial/lib2.so u1.o --dependency-file=missing/file; diff -r before serial

step "one file name in two folders"; library two/a/lib.so u1.o; library two/b/lib.so u3.o
prints 2 count two/.kpack/units_gfx900.kpack
step "without a name, those would have one key"
own() { "$LD" -shared "${@:2}" --offload-kpack-dir=own -o "$1"; }
own two/a/lib.so u1.o --offload-arch=gfx900
rejects 'other code under the key lib.so#0, for own/../two/a/lib.so' own two/b/lib.so u3.o --offload-arch=gfx1100
step "which the same code may share"; own two/b/lib.so u1.o --offload-arch=gfx900
rejects 'for own/../two/b/lib.so' own two/a/lib.so u3.o
HELD="archives are the same whatever the order, and each library runs its own kernels"
