#!/usr/bin/env bash
# Calls into libraries, the one address of a function, and loads from the GOT that become direct.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c lib -fPIC <<<'int f(void) { return 1; } int g(void) { return 2; } void *address_of_f(void) { return f; }'; library f lib.o
MAIN='int f(void), g(void); void *address_of_f(void); int main(void) { printf("%d %d\n", f() + g(), address_of_f() == f); }'
step "a canonical PLT entry"; c fixed -fno-pic <<<"$MAIN"; runs "3 1" -no-pie fixed.o -lf
lacks '^0{16} .* f$' "$(dynamic_symbols app)"; has '^0{16} 0 FUNC GLOBAL DEFAULT UND g$' "$(dynamic_symbols app)"
has 'JUMP_SLOT .* g ' "$(relocations app)"; has 'call .*<g@plt>' "$(code app main)"
runs "3 1" -no-pie fixed.o -lf -Wl,--hash-style=sysv; runs "3 1" -no-pie fixed.o -lf -Wl,-z,now
step "-fno-plt"; c noplt -fPIE -fno-plt <<<"$MAIN"; runs "3 1" noplt.o -lf; has 'GLOB_DAT .* g ' "$(relocations app)"
lacks 'JUMP_SLOT .* g ' "$(relocations app)"
step "lazy binding does not look for what is never called"
c lazy -fPIC <<<'void absent(void); int main(int n) { if (n > 9) absent(); puts("ok"); }'; library lazy lazy.o
runs ok -llazy -Wl,--allow-shlib-undefined
step "the first word of .got.plt is _DYNAMIC"; same "$(words liblazy.so .got.plt | cut -d' ' -f1 | decimal)" "$(section_address liblazy.so .dynamic)"
step "a protected function has no second address"
c lib -fPIC -fvisibility=protected <<<'int f(void) { return 1; } int g(void) { return 2; } void *address_of_f(void) { return f; }'
library f lib.o; rejects 'cannot preempt symbol: f' "${GCC[@]}" -no-pie fixed.o -lf

asm loads <<'E'
.globl get, by_call, by_jump, arithmetic, high_half; .type get, @function; .size get, 10; .type arithmetic, @function
get: mov datum@GOTPCREL(%rip), %rax; mov (%rax), %eax; ret
by_call: call *get@GOTPCREL(%rip); ret
by_jump: jmp *get@GOTPCREL(%rip)
arithmetic: xor %r9d, %r9d; add datum@GOTPCREL(%rip), %r9; xor %eax, %eax; test %r9, datum@GOTPCREL(%rip); setne %al
  cmp datum@GOTPCREL(%rip), %r9; jne 1f; sub datum@GOTPCREL(%rip), %r9; add %r9d, %eax; 1: ret
high_half: mov datum@GOTPCREL+4(%rip), %eax; lea datum(%rip), %rdx; shr $32, %rdx; sub %edx, %eax; ret
.data; datum: .long 5
E
c main <<<'int main(void) { printf("%d %d %d %d %d\n", get(), by_call(), by_jump(), arithmetic(), high_half()); }'
for kind in "${KINDS[@]}"; do step "relaxed loads, $kind"; runs "5 5 5 1 0" "$kind" main.o loads.o; has ' lea ' "$(code app get)"; done
step "--no-relax"; runs "5 5 5 1 0" main.o loads.o -Wl,--no-relax; lacks ' lea ' "$(code app get)"
step "in a library"; library loads loads.o; runs "5 5 5 1 0" main.o -lloads; has 'GLOB_DAT .* get ' "$(relocations libloads.so)"
step "an absolute symbol is not made relative"
asm absolute <<<'.globl number; number = 0x1234'; asm get <<<'.globl get; get: mov number@GOTPCREL(%rip), %rax; ret'
c main <<<'extern char number[], *stored; char *stored = number; int main(void) { printf("%x %lx\n", get(), stored); }'
for kind in "${KINDS[@]}"; do runs "1234 1234" "$kind" main.o get.o absolute.o; done
HELD="PLT entries and GOT slots lead to the right place, relaxed or not"
