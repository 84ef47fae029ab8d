#!/usr/bin/env bash
# What resolution decided holds after LTO: exports, --wrap, --exclude-libs, weak definitions and named sections.
. "$(dirname "$0")/../parts/prelude.sh"
use offload
cat > a.c <<'E'
int wrapped(void) { return 1; } int hidden_by_script(void) { return 2; }
__attribute__((weak)) int first_weak(void) { return 100; }
static const int item __attribute__((used, section("items"))) = 30; const int other __attribute__((section("items"))) = 40;
E
cat > api.c <<'E'
int wrapped(void), first_weak(void), native(void); extern const int __start_items[], __stop_items[];
int api(void) { return wrapped() + first_weak() + native() + __start_items[0] + __stop_items[-1]; }
E
echo 'int in_archive(void) { return 5; }' > member.c
echo 'int in_archive(void), __real_wrapped(void); int native(void) { return in_archive(); }
int __wrap_wrapped(void) { return __real_wrapped() + 1000; } __attribute__((weak)) int first_weak(void) { return 200; }' > native.c
echo 'int api(void), printf(const char *, ...); int main(void) { printf("%d\n", api()); }' > main.c
echo '{ local: hidden_by_script; other; __start_*; __stop_*; };' > exports.map
clang -O2 -fPIC -c native.c; compiler_only amd clang
for route in -flto "-flto=thin" "-flto -Wl,--llvm-dir=amd" gcc; do
  step "$route"
  if [ "$route" = gcc ]; then "$LD" shims shims > /dev/null; cc=(gcc -B shims -flto); sed -i 's/other __attribute__((/&used, /; s/((weak/&, noipa/' a.c
  else read -ra cc <<<"clang --ld-path=$LD -Qunused-arguments $route"; fi
  "${cc[@]}" -O2 -fPIC -c a.c api.c member.c; rm -f libmember.a; llvm-ar rc libmember.a member.o
  "${cc[@]}" -O2 -shared api.o native.o a.o libmember.a -o lib.so \
    -Wl,--wrap=wrapped,--exclude-libs=ALL,--version-script=exports.map || fail "link failed"
  same "$(llvm-nm -Dj --defined-only lib.so | xargs)" "__wrap_wrapped api first_weak native wrapped"
  clang main.c ./lib.so -o app; prints 1276 ./app
done
HELD="three LLVM routes and GCC gave the same exports and the same sum"
