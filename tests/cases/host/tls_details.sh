#!/usr/bin/env bash
# What relaxation leaves behind, TLS layout, and the mistakes that must be refused.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c get -O2 -fPIC <<<'extern __thread int v; int get(void) { return v; }'
c v -fPIC <<<'__thread int v = 5;'; library v v.o
c main <<<'int get(void); int main(void) { printf("%d\n", get()); }'
step "to local-exec"; runs 5 main.o get.o v.o; lacks 'TPOFF|DTP|__tls_get_addr' "$(relocations app)"
step "to initial-exec"; runs 5 main.o get.o -lv; has 'TPOFF64 .* v' "$(relocations app)"; lacks DTP "$(relocations app)"
step "in a library"; library get get.o; has 'DTPMOD64 .* v' "$(relocations libget.so)"; lacks STATIC_TLS "$(dynamic libget.so)"
step "descriptors"; c desc -O2 -fPIC -mtls-dialect=gnu2 <<<'extern __thread int v; int get(void) { return v; }'
library get desc.o; has 'TLSDESC .* v' "$(relocations libget.so)"
step "initial-exec marks a library"
c ie -O2 -fPIC -ftls-model=initial-exec <<<'static __thread int p = 1, v = 4; int get(void) { return p++ + v++; }'
library get ie.o; has STATIC_TLS "$(dynamic libget.so)"; runs 5 main.o -lget

step "initial-exec into each kind of register"
for register in rax rbp r8 r12 r15; do
  asm get <<<".globl get; get: push %$register; mov %fs:0, %$register; add v@gottpoff(%rip), %$register
    mov (%$register), %edx; mov v@gottpoff(%rip), %$register; and %fs:(%$register), %edx; pop %$register; mov %edx, %eax; ret"
  runs 5 main.o get.o v.o
done
step "a descriptor loaded into another register"
asm get <<<'.globl get; get: lea v@tlsdesc(%rip), %r9; mov %r9, %rax; call *v@tlscall(%rax); mov %fs:(%rax), %eax; ret'
runs 5 main.o get.o v.o; runs 5 main.o get.o -lv
step "64-bit offsets"
asm get <<<'.globl get; get: movabs $v@tpoff, %rax; mov %fs:(%rax), %eax; ret'; runs 5 -no-pie main.o get.o v.o

step "a large alignment, on .tbss alone"
c big -fPIC <<<'__thread char small = 5; __thread char big[3] __attribute__((aligned(2048)));
  int get(void) { char *volatile p = big; return small + p[2] + (long)p % 2048; }'
for kind in -no-pie -static; do runs 5 "$kind" main.o big.o; done
has '^TLS .* 0x800$' "$(segments app)"; library get big.o; runs 5 main.o -lget
step ".tbss takes no addresses"; c bss <<<'__thread char big[1 << 24]; int get(void) { return 5 + big[99]; }'
runs 5 main.o bss.o; holds "$(section_address app .bss) < 1 << 24"; same "$(address app big)" 0
step "a weak undefined variable links"
c weak -fPIC <<<'extern __thread int w __attribute__((weak)); int never; int get(void) { return never ? w : 5; }'
for kind in -pie -static; do runs 5 "$kind" main.o weak.o; done; library get weak.o
step "debug information holds offsets in the block"
c two -g -fno-toplevel-reorder <<<'__thread int first = 1, second = 2; int get(void) { return 5; }'; runs 5 main.o two.o
has 'DW_OP_const[48]u: 4;' "$(readelf --debug-dump=info app)"

step "local-exec in a library"; c le -fPIC -ftls-model=local-exec <<<'__thread int v; int get(void) { return v; }'
rejects 'R_X86_64_TPOFF32 against v cannot be used with -shared' "$LD" -shared le.o -o bad
step "thread-local in one file only"; c plain -fPIC <<<'__attribute__((weak)) int v; int f(void) { return v; }'
rejects 'TLS attribute mismatch: v' "$LD" -shared v.o plain.o -o bad
HELD="relaxations leave no dynamic work behind, layout keeps alignment, and misuse is refused"
