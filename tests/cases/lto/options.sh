#!/usr/bin/env bash
# Options that ask for more than objects, -r, and the errors of LTO.
. "$(dirname "$0")/../parts/prelude.sh"
use offload
echo 'int g(void); int f(void) { return g(); }' > a.c; echo 'int g(void) { return 4; }' > b.c
echo 'int h(void); int main(void) { return h(); }' > c.c; clang -O1 -fPIC -flto -c a.c b.c c.c; compiler_only amd clang
for route in --no-fork --llvm-dir=amd; do
  step "$route: the object is kept"
  "$LD" "$route" -shared a.o b.o --lto-obj-path=kept.o -o lib.so; has ' T f' "$(llvm-nm kept.o)"
  step "$route: bitcode or assembly as the output"
  "$LD" "$route" -shared a.o b.o -plugin-opt=emit-llvm -o out.bc; has 'define.*@g' "$(llvm-dis out.bc -o -)"
  "$LD" "$route" -shared a.o b.o -plugin-opt=emit-asm -o out.s; has '^g:' "$(cat out.s)"
  step "$route: the bitcode is optimized, and thin and full modules make one file"
  clang -O1 -fPIC -flto=thin -c a.c -o thin.o
  "$LD" "$route" -shared -Bsymbolic thin.o b.o --lto-emit-llvm -o out.bc; has 'define.*@f' "$(llvm-dis out.bc -o -)"
  lacks 'call.*@g' "$(llvm-dis out.bc -o -)"
  "$LD" "$route" -shared thin.o b.o --lto-emit-asm --save-temps -o out.s; has '^f:' "$(cat out.s)"; has '^g:' "$(cat out.s)"
  step "$route: -r keeps every definition"
  "$LD" "$route" -r a.o b.o -o both.o; same "$(llvm-nm -gj both.o | xargs)" "f g"
  step "$route: an undefined symbol names the bitcode that uses it"
  refuses "$LD" "$route" -e main a.o b.o c.o -o app; has 'undefined symbol: h' "$ERR"; has 'c\.o' "$ERR"
  step "$route: --save-temps"
  rm -f saved.so.*; "$LD" "$route" -shared a.o b.o --save-temps -o saved.so; compgen -G 'saved.so.*.bc' > /dev/null
done
step "a device link merges thin and full modules"
gpu=(--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -O1 -fvisibility=default -c)
clang "${gpu[@]}" -flto=thin a.c -o thin.bc; clang "${gpu[@]}" -flto b.c -o full.bc
"$LD" -shared thin.bc full.bc -o k.co; same "$(llvm-nm -Dj k.co | xargs)" "f g"
step "--why-extract knows about members that were bitcode"
llvm-ar rc libb.a b.o; has $'^a.o\tlibb.a\\(b.o\\)\tg$' "$("$LD" -shared a.o libb.a --why-extract=- -o lib.so)"
step "an LLVM that is missing or too old"
refuses "$LD" -shared a.o -plugin /nowhere/lib/LLVMgold.so -o lib.so; has 'a\.o: .*LLVM 22.*nowhere' "$ERR"
compiler_only old clang-15; refuses "$LD" -shared a.o --llvm-dir=old -o lib.so; has 'holds LLVM 15' "$ERR"
step "a link without bitcode starts no process and looks for no LLVM"
clang -fPIC -c a.c; strace -f -qq -o calls "$LD" -shared a.o -plugin "$LLVM_BIN/../lib/LLVMgold.so" -o lib.so
lacks 'execve|llvm|meminfo' "$(sed 1d calls)"
HELD="side outputs were written, and each error named its file"
