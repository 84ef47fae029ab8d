#!/usr/bin/env bash
# Code that was not compiled for the output it is linked into is refused, or relocated if -z notext allows.
. "$(dirname "$0")/../parts/prelude.sh"
use host
step "32-bit addresses"; c fixed -fno-pic <<<'int v; static int s; int *f(void) { return &v; } int *g(void) { return &s; }'
rejects "R_X86_64_32 cannot be used against symbol 'v'; recompile with -fPIC" "$LD" -shared fixed.o -o bad
has 'against local symbol' "$ERR"; has 'referenced by .*' "$ERR"; has 'fixed.o:\(f\)' "$ERR"
rejects 'recompile with -fPIC' "$LD" -pie start.o fixed.o -o bad
step "a direct reference to what can be preempted"; c pie -fPIE <<<'int v; int f(void) { return v; }'
rejects "R_X86_64_PC32 cannot be used against symbol 'v'" "$LD" -shared pie.o -o bad; ld -shared -Bsymbolic pie.o -o good
step "a relative reference to an absolute symbol"; asm rel <<<'lea number(%rip), %rax; .hidden number'; asm number <<<'.globl number; number = 5'
rejects 'cannot refer to absolute symbol: number' "$LD" -shared rel.o number.o -o bad

asm text <<<'.globl get; get: movabs $v, %rax; mov (%rax), %eax; movabs $s, %rdx; add (%rdx), %eax; ret
  .data; .globl v; v: .long 4; s: .long 5'
c main <<<'int main(void) { printf("%d\n", get()); }'
step "text relocations are refused"; rejects 'R_X86_64_64 cannot be used against' "$LD" -shared text.o -o bad
rejects 'recompile with -fPIC' "$LD" -shared -z notext -z text text.o -o bad
step "-z notext"; library text text.o -Wl,-z,notext; runs 9 main.o -ltext
has '\(TEXTREL\)' "$(dynamic libtext.so)"; has 'FLAGS.*TEXTREL' "$(dynamic libtext.so)"
runs 9 main.o text.o -Wl,-z,notext; runs 9 main.o text.o -Wl,-z,notext,-z,pack-relative-relocs
step "-z notext with nothing to relocate"; runs 9 -no-pie main.o text.o -Wl,-z,notext
step "unallocated sections need no dynamic relocation"; asm note <<<'.data; .globl v; v: .long 0; .section .info; .quad v; .long v'
ld -shared note.o -o out; lacks R_X86 "$(relocations out)"; same "$(words out .info | cut -d' ' -f1 | decimal)" "$(address out v)"
HELD="each refusal names the relocation and the remedy"
