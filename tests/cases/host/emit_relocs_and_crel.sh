#!/usr/bin/env bash
# Relocations copied to the output, and read from their compact form.
. "$(dirname "$0")/../parts/prelude.sh"
use host
SOURCE='__thread int t = 1; static int s = 2; int *p = &s; int f(void) { return t + *p; } void dead(void) { f(); } int main(void) { printf("%d\n", f()); }'
c main -g -fPIC -ffunction-sections <<<"$SOURCE"
for kind in -no-pie -pie -static; do step "--emit-relocs $kind"; runs 3 "$kind" main.o -Wl,--emit-relocs,--gc-sections; done
runs 3 main.o -Wl,-q
for section in text data eh_frame debug_info; do has "^\\.rela\\.$section RELA 0{16} .* I " "$(sections app)"; done
step "offsets are addresses"; has 'call .* R_X86_64_PLT32 f-0x4' "$(objdump -dr --disassemble=main app | tr '\n\t' '  ' | squeeze)"
place=$(relocations app | awk -v p="$(printf %016x "$(address app p)")" '$1 == p && $3 == "R_X86_64_64" { print $4; print $7 }' | decimal | paste -sd+)
holds "$place == $(address app s)"; silent sh -c 'readelf -aW app > /dev/null'; strip app; prints 3 ./app
step "not with -s"; rejects 'may not be used together' "$LD" start.o -q -s

clang_c crel -g -fPIC -Wa,--crel,--allow-experimental-crel <<<"$SOURCE"; clang_c rela -g -fPIC <<<"$SOURCE"; has CREL "$(llvm-readelf -S crel.o)"
step "CREL gives the same output"; mkdir a b; cp crel.o a/x.o; cp rela.o b/x.o
for side in a b; do ld -shared --eh-frame-hdr --gc-sections $side/x.o -soname x -o $side/x.so; done; cmp a/x.so b/x.so
step "CREL runs"; runs 3 crel.o -Wl,--icf=all; runs 3 crel.o -Wl,--emit-relocs
step "CREL through -r"; ld -r crel.o -o again.o; runs 3 again.o
step "CREL with exceptions"; clang++ -Wa,--crel,--allow-experimental-crel -c -x c++ - -o throws.o <<<'int main() { try { throw 1; } catch (int) {} }'
runs "" throws.o -lstdc++
HELD="emitted relocations describe the output, and CREL input equals RELA input"
