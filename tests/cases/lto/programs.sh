#!/usr/bin/env bash
# In a program LTO may assume the most. It must still honour --wrap, --defsym, -u, -E, symbol versions, common symbols,
# references from libraries and from assembly, and calls that only code generation adds.
. "$(dirname "$0")/../parts/prelude.sh"
use offload
cat > main.c <<'E'
int printf(const char *, ...), value(void), alias(void), from_library(void), by_assembly(void);
int common; __thread int per_thread = 1; static int order;
__attribute__((constructor(200))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { order = order * 10 + 1; }
int main(int count, char **words) {
  common += count; volatile __int128 wide = 77;
  printf("%d %d %d %d %d %d %d\n", value(), alias(), from_library(), by_assembly(), common + per_thread, order, (int)(wide / count));
}
E
cat > rest.c <<'E'
int common, __real_value(void);
int __wrap_value(void) { return __real_value() + 10; }
int target(void) { return 2; } int for_library(void) { return 3; } int asked_for(void) { return 0; }
__attribute__((used)) int for_assembly(void) { return 4; }
__asm__(".text; .globl by_assembly; by_assembly: jmp for_assembly");
E
echo 'int value(void) { return 1; } int alias(void) { return -1; }' > value.c
echo '__int128 __divti3(__int128 a, __int128 b) { return 5; }' > runtime.c
echo 'int for_library(void); int from_library(void) { return for_library(); }' | clang -shared -fPIC -x c - -o libuser.so
compiler_only amd clang
for route in "-flto -pie" "-flto=thin -no-pie" "-flto -no-pie -Wl,--llvm-dir=amd"; do
  step "$route"; read -ra flags <<<"$route"
  clang -O2 -fcommon "${flags[0]}" -c main.c rest.c value.c runtime.c; rm -f libruntime.a; llvm-ar rc libruntime.a runtime.o
  link -O2 -static-libgcc "${flags[@]}" main.o rest.o value.o libruntime.a ./libuser.so -Wl,--wrap=value,--defsym=alias=target,-u,asked_for -o app
  prints '11 2 3 4 2 12 5' ./app; has ' T asked_for' "$(llvm-nm app)"; lacks asked_for "$(llvm-nm -D app)"
done
step "-E"; link -O2 -flto -rdynamic main.o rest.o value.o ./libuser.so -Wl,--wrap=value -o app; has asked_for "$(llvm-nm -D app)"
step "symbol versions"
echo 'int old(void) { return 1; } int new(void) { return 2; } __asm__(".symver old, f@V1; .symver new, f@@V2");' > versions.c
echo 'V1 { local: *; }; V2 { f; } V1;' > versions.map; sed -i 's/V1 { /&global: f; /' versions.map; clang -O2 -fPIC -flto -c versions.c
for route in --no-fork --llvm-dir=amd; do
  "$LD" "$route" -shared versions.o --version-script=versions.map -o lib.so; same "$(llvm-nm -Dj lib.so | xargs)" "f@@V2 f@V1"
done
HELD="every way to need a symbol from outside the bitcode kept it"
