#!/usr/bin/env bash
# TLS as hand-written code and the less usual compiler modes use it.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int main(void) { printf("%d\n", get()); }'
everywhere() { step "$1"; for kind in -pie -static; do runs "$2" "$kind" main.o get.o; done; library get get.o; runs "$2" main.o -lget; }
asm get <<<'.globl get; get: push %rax; lea _TLS_MODULE_BASE_@tlsdesc(%rip), %rax; call *_TLS_MODULE_BASE_@tlscall(%rax)
  mov %fs:a@dtpoff(%rax), %edx; add %fs:b@dtpoff(%rax), %edx; pop %rax; mov %edx, %eax; ret
  .section .tdata,"awT"; .long 0; a: .long 3; b: .long 4'
everywhere "descriptors for the whole module" 7
asm get <<<'.globl get; get: push %rax; lea a@tlsld(%rip), %rdi; call __tls_get_addr@PLT; movabs $a@dtpoff + 4, %rdx; mov (%rax, %rdx), %eax; pop %rdx; ret
  .section .tdata,"awT"; a: .long 3, 4'
everywhere "a 64-bit offset with an addend" 4
c get -O0 -fPIC <<<'static __thread int a = 5; __attribute__((visibility("protected"))) __thread int b = 1; int get(void) { return a + b; }'
everywhere "general dynamic for local and protected variables" 6
c get -O2 -fPIC -mtls-dialect=gnu2 <<<'static __thread int a = 5; int get(void) { return a++; }'; everywhere "a descriptor for a local variable" 5
c get -fPIC <<<'__thread char odd[3]; int get(void) { return ++odd[2]; }'; everywhere ".tbss alone, of an odd size" 1
c get -fPIC -fdata-sections <<<'__thread char a = 1; __thread long double b = 2; __thread char c; __thread int d __attribute__((aligned(128)));
  int get(void) { int *volatile p = &d; return a + b + c + *p + (long)p % 128; }'; everywhere "mixed alignments" 3
asm get <<<'.globl get; get: mov a@gottpoff(%rip), %rax; mov %fs:(%rax), %eax; ret; .section .mine,"awT",@progbits; .long 0; a: .long 8'
everywhere "a section of its own name" 8
step "one variable under three models"
for model in gd:-fPIC ie:-ftls-model=initial-exec desc:-mtls-dialect=gnu2; do
  c "${model%:*}" -fPIC "${model#*:}" <<<"extern __thread int v; int ${model%:*}(void) { return ++v; }"
done
c get -fPIC <<<'__thread int v; int get(void) { gd(); ie(); return desc(); }'; ld -r get.o gd.o ie.o desc.o -o all.o; mv all.o get.o; everywhere "mixed models" 3
step "dlopen"; c open <<<'void *dlopen(), *dlsym(); int main(void) { printf("%d\n", ((int (*)(void))dlsym(dlopen("libget.so", 1), "get"))()); }'; runs 3 open.o
HELD="module bases, addends and mixed models reach the right variable"
