#!/usr/bin/env bash
# Two libraries each embed their own copy of one static library (as ROCm libraries embed LLVM).
# --exclude-libs keeps the copies apart; --as-needed drops only what nothing uses.
. "$(dirname "$0")/../parts/prelude.sh"
echo 'int options; int register_option(void) { return ++options; }' > emb.c
for n in a b; do echo "int register_option(void); int $n(void) { return register_option(); }" > $n.c; done
echo 'int unused(void) { return 0; }' > unused.c; echo 'int forced(void) { return 0; }' > forced.c
echo 'int a(void), b(void), printf(const char *, ...); int main(void) { int x = a(); printf("%d %d\n", x, b()); }' > main.c
clang -fPIC -c ./*.c; llvm-ar rc libemb.a emb.o
step "hiding the embedded copies"
link -shared a.o -L. -lemb -Wl,--exclude-libs,ALL -o liba.so
link -shared b.o -Wl,--whole-archive libemb.a -Wl,--no-whole-archive,--exclude-libs=libother.a:libemb.a -o libb.so
for n in a b; do lacks 'option' "$(llvm-nm -D lib$n.so)"; done
step "--as-needed with --push-state"
for n in unused forced; do link -shared $n.o -o lib$n.so; done
link main.o -L. -Wl,--as-needed -la -Wl,--push-state,--no-as-needed -lforced -Wl,--pop-state -lunused -lb -Wl,-rpath,'$ORIGIN' -o app
same "$(llvm-readelf -d app | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | xargs)" "liba.so libforced.so libb.so libc.so.6"
prints "1 1" ./app
HELD="each library has private state; the needed list is exact and in order"
