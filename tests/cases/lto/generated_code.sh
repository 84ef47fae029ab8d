#!/usr/bin/env bash
# What the code generator is told, seen in the code that it makes.
. "$(dirname "$0")/../parts/prelude.sh"
use host
step "an absolute symbol in a PIE"; asm number <<<'.globl blob_size; blob_size = 1234'
clang_c main -O2 -flto -fPIE <<<'extern char blob_size[]; int main(void) { printf("%ld\n", (long)blob_size); }'
link -pie main.o number.o -o app; prints 1234 ./app
step "loads from the GOT are relaxed"; c count -fPIC <<<'int count = 7;'
clang_c get -O2 -flto -fPIC <<<'extern int count; int get(void) { return count; }'
ld -shared -Bsymbolic get.o count.o -o libget.so; has 'lea .*<count>' "$(code libget.so get)"
c main <<<'int get(void); int main(void) { printf("%d\n", get()); }'; runs 7 main.o -lget
step "-mllvm -mcpu"
printf '%s\n' 'target triple = "x86_64-pc-linux-gnu"' 'define i32 @bits(i32 %x) { %n = call i32 @llvm.ctpop.i32(i32 %x)  ret i32 %n }' > bits.ll
clang -w -c -emit-llvm bits.ll -o bits.bc; ld -shared -mllvm -mcpu=haswell bits.bc -o out; has popcnt "$(code out bits)"
step "labels for basic blocks"; ld -shared --lto-basic-block-sections=labels get.o -o out; has llvm_bb_addr_map "$(sections out)"
step "a reproducer has the sample profile"; printf '%s\n' 'get:10:10' ' 1: 10' > samples.prof
ld -shared --reproduce=link.tar --lto-sample-profile=samples.prof get.o -o out; has samples.prof "$(tar tf link.tar)"
step "device code for no processor"; printf '%s\n' 'target triple = "amdgcn-amd-amdhsa"' 'define amdgpu_kernel void @k() { ret void }' > k.ll
clang --target=amdgcn-amd-amdhsa -nogpulib -w -c -emit-llvm k.ll -o k.bc
warns 'names no processor' "$LD" -shared k.bc -o out; has '^Flags: 0x0' "$(header out)"
HELD="generated code suits the link's symbols and options"
