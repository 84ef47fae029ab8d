#!/usr/bin/env bash
# Indirect functions are called, and have one address, in every kind of output.
. "$(dirname "$0")/../parts/prelude.sh"
use host
RESOLVER='static int real(void) { return 7; } static void *pick(void) { return real; }'
MAIN='int (*pointer)(void) = f; int (*other(void))(void);
  int main(void) { int (*volatile here)(void) = f; printf("%d %d %d %d\n", f(), pointer(), here == pointer, here == other()); }'
c def -fPIC <<<"$RESOLVER int f(void) __attribute__((ifunc(\"pick\")));"
c other -fPIC <<<'int f(void); int (*other(void))(void) { return f; }'
c pic -fPIC <<<"int f(void); $MAIN"; c fixed -fno-pic <<<"int f(void); $MAIN"; c noplt -fPIC -fno-plt <<<"int f(void); $MAIN"
c together -fPIE <<<"$RESOLVER int f(void) __attribute__((ifunc(\"pick\"))); $MAIN"
for kind in "${KINDS[@]}"; do
  for main in pic noplt; do step "$main $kind"; runs "7 7 1 1" "$kind" $main.o def.o other.o; done
  step "defined beside its use, $kind"; runs "7 7 1 1" "$kind" together.o other.o
done
for kind in -no-pie -static; do step "fixed addresses, $kind"; runs "7 7 1 1" "$kind" fixed.o def.o other.o; done
step "the bounds of the relocations that a static program applies"
holds "$(address app __rela_iplt_end) > $(address app __rela_iplt_start)"
step "bound at once"; runs "7 7 1 1" pic.o def.o other.o -Wl,-z,now,-z,pack-relative-relocs

step "defined in a library"; library f def.o other.o; has ' i f$' "$(nm -D libf.so)"
runs "7 7 1 1" pic.o -lf; has 'FUNC GLOBAL DEFAULT UND f$' "$(dynamic_symbols app)"; runs "7 7 1 1" -no-pie fixed.o -lf
step "exported from a program"; library other other.o; runs "7 7 1 1" -no-pie fixed.o def.o -lother
step "local to a library"
c hidden -fPIC <<<"$RESOLVER static int f(void) __attribute__((ifunc(\"pick\"))); int (*other(void))(void) { return f; } $MAIN"
library main hidden.o; has IRELATIVE "$(relocations libmain.so)"; runs "7 7 1 1" -lmain
step "a resolver that calls a library"
c calls -fPIE -fno-plt <<<'static int real(void) { return 7; }
  static void *pick(void) { return getpid() ? real : 0; } int f(void) __attribute__((ifunc("pick")));'
runs "7 7 1 1" pic.o calls.o other.o
step "function multiversioning"
c clones <<<'__attribute__((target_clones("avx2", "default"))) int f(void) { return 7; } int main(void) { printf("%d\n", f()); }'
for kind in "${KINDS[@]}"; do runs 7 "$kind" clones.o -Wl,--gc-sections; done
HELD="calls reach the chosen function, and pointers to it are equal"
