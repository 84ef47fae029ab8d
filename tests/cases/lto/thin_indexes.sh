#!/usr/bin/env bash
# A build runs ThinLTO's compilers itself, as Bazel does: the link writes indexes, and a second one takes the objects.
. "$(dirname "$0")/../parts/prelude.sh"
use host
mkdir in
thin() { clang_c "in/$1" -O2 -fPIC -flto=thin -fthin-link-bitcode="in/$1.summary"; }
thin main <<<'int answer(void), whole(void); int main(void) { printf("%d\n", answer() + whole()); }'
thin answer <<<'int answer(void) { return 40; }'
thin unused <<<'int unused(void) { return 0; }'
clang_c whole -O2 -fPIC -flto <<<'int whole(void) { return 2; }'

step "the indexes, from summaries"
link in/main.summary whole.o -Wl,--start-lib in/{answer,unused}.summary -Wl,--end-lib -o app \
  -Wl,-plugin-opt,thinlto-index-only=list,--thinlto-emit-imports-files,--lto-obj-path=merged.o \
  '-Wl,--thinlto-prefix-replace=in/;index/;native/' '-Wl,-plugin-opt,thinlto-object-suffix-replace=.summary;.o'
[ ! -e app ] || fail "there is an output"
same "$(xargs < list)" "native/main.o native/answer.o"
same "$(cat index/main.o.imports)" in/answer.o
step "the compilers and the final link"
mkdir -p native
for name in main answer unused; do
  clang -O2 -fPIC -c -x ir "in/$name.o" -fthinlto-index="index/$name.o.thinlto.bc" -o "native/$name.o"
done
lacks answer "$(nm native/main.o)"
runs 42 @list merged.o

step "indexes beside a link"
link in/{main,answer}.o whole.o -Wl,--thinlto-emit-index-files -o beside; prints 42 ./beside
[ -s in/main.o.thinlto.bc ] || fail "no index"
step "members of a thin archive go by their own paths"
llvm-ar rcT libthin.a in/{answer,unused}.o
link in/main.o whole.o libthin.a -Wl,--thinlto-index-only=list; same "$(xargs < list)" "in/main.o in/answer.o"
[ -e in/unused.o.thinlto.bc ] || fail "no index for the unused member"
step "no bitcode"; ld start.o --thinlto-index-only=list; same "$(cat list)" ""
step "a rule with one part"; refuses "$LD" start.o --thinlto-index-only --thinlto-prefix-replace=in
HELD="the indexes import across modules, and the listed objects link and run"
