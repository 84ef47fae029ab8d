#!/usr/bin/env bash
# A program that addresses a library's data directly gets a copy, which the library then uses too.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c lib -fPIC <<'E'
int value = 3; extern int alias __attribute__((alias("value"))), weak_alias __attribute__((weak, alias("value")));
char pad = 1, aligned[8] __attribute__((aligned(256))) = "x"; const int constant = 4; int *const fixed_pointer = &value;
int through_alias(void) { return alias + weak_alias; }
E
library data lib.o
cat > main.c <<'E'
extern int value, *const fixed_pointer; extern char pad, aligned[]; extern const int constant; int through_alias(void);
int main(void) { char *volatile p = aligned; value += pad;
  printf("%d %d %d %d\n", through_alias(), constant, (int)((long)p % 256), fixed_pointer == &value); }
E
c fixed -fno-pic < main.c; c pie -fPIE < main.c
step "PIE"; runs "8 4 0 1" pie.o -ldata
step "fixed address"; runs "8 4 0 1" -no-pie fixed.o -ldata
same "$(relocations app | grep -c R_X86_64_COPY)" 5
step "aliases move with it"; has ' 4 OBJECT GLOBAL DEFAULT [0-9]+ alias$' "$(dynamic_symbols app)"
has 'OBJECT WEAK DEFAULT [0-9]+ weak_alias$' "$(dynamic_symbols app)"
step "read-only data stays read-only"; same "$(section_of app value)" .bss
has GNU_RELRO "$(segments_of app "$(section_of app constant)")"; has GNU_RELRO "$(segments_of app "$(section_of app fixed_pointer)")"
step "two names for one object share one copy"
c both -fno-pic <<<'extern int value, alias; int main(void) { int *volatile p = &alias; printf("%d\n", p == &value); }'
runs 1 -no-pie both.o -ldata; same "$(relocations app | grep -c R_X86_64_COPY)" 1
step "the C library's own variables keep their versions"
c env -fno-pic <<<'extern char **environ; int main(void) { setenv("A", "B", 1); char **e = environ; while (e[1]) e++; fprintf(stdout, "%s\n", *e); }'
runs A=B -no-pie env.o; has 'COPY .* stdout@GLIBC' "$(relocations app)"
step "a pointer in writable data needs no copy"
c pointer -fno-pic <<<'extern int value; int *p = &value; int main(void) { printf("%d\n", *p); }'
runs 3 -no-pie pointer.o -ldata; lacks COPY "$(relocations app)"
step "a pointer in read-only data does"
c pointer -fno-pic <<<'extern int value; int *const p = &value; int main(void) { printf("%d\n", **(int *volatile *)&p); }'
runs 3 -no-pie pointer.o -ldata; has COPY "$(relocations app)"; lacks TEXTREL "$(dynamic app)"

step "-z nocopyreloc"; rejects "value.*recompile with -fPIC" "${GCC[@]}" -no-pie fixed.o -ldata -Wl,-z,nocopyreloc
step "protected data"; c lib -fPIC <<<'__attribute__((visibility("protected"))) int value, alias;'; library data lib.o
rejects 'cannot preempt symbol: value' "${GCC[@]}" -no-pie both.o -ldata
step "a symbol without a size"; asm lib <<<'.data; .globl value, alias; .type value, @object; .type alias, @object; value: alias: .long 0'
library data lib.o; rejects 'cannot create a copy relocation for symbol' "${GCC[@]}" -no-pie both.o -ldata
HELD="copies keep alignment, aliases, versions and protection"
