#!/usr/bin/env bash
# Symbols that the linker defines when something refers to them.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main -fPIE <<'E'
#include <string.h>
extern char __ehdr_start[], __executable_start[], etext[], _etext[], edata[], _edata[], end[], _end[], __bss_start[];
extern char __init_array_start[], __init_array_end[], __preinit_array_start[], __preinit_array_end[];
extern int __start_table[], __stop_table[], __start_absent[] __attribute__((weak));
__attribute__((section("table"), used)) static int entries[2] = {1, 2};
char filled = 1, zero; char *volatile p;
#define AT(x) (p = (char *)(x))
static int before(void *a, void *b) { return a <= b; }
int main(void) {
  printf("%d%d%d%d%d%d %d %d %d\n", !memcmp(AT(__ehdr_start), "\177ELF", 4), before(__executable_start, main) && before(main, etext),
    before(&filled, edata) && before(_edata, __bss_start), before(__bss_start, &zero) && before(&zero + 1, end),
    before(_end, end) && before(_etext, etext), __init_array_end - __init_array_start > 0,
    (int)(__preinit_array_end - __preinit_array_start), (int)(__stop_table - __start_table), __start_absent != 0);
}
E
c more <<<'__attribute__((section("table"), used)) static int entry = 3;'
for kind in "${KINDS[@]}"; do step "$kind"; runs "111111 0 3 0" "$kind" main.o more.o; done
step "a program may define them itself"; c own <<<'int end = 1, etext = 2, __start_own = 3; __attribute__((section("own"))) int x;
  int main(void) { printf("%d\n", end + etext + __start_own); }'; runs 6 own.o; lacks ' edata$' "$(symbols app)"
step "tables"; asm refer <<<'.data; .quad _DYNAMIC, __dso_handle; .text; lea _GLOBAL_OFFSET_TABLE_(%rip), %rax'; ld -shared refer.o -o out
same "$(address out _DYNAMIC)" "$(section_address out .dynamic)"; same "$(address out _GLOBAL_OFFSET_TABLE_)" "$(section_address out .got.plt)"
same "$(exports out)" ""
step "the visibility of section bounds"; asm bounds <<<'.data; .quad __start_table'
ld -shared bounds.o more.o -o out; has 'PROTECTED [0-9]+ __start_table' "$(dynamic_symbols out)"
ld -shared bounds.o more.o -z start-stop-visibility=hidden -o out; same "$(exports out)" ""
step "a library's _end does not stand in for the program's"; asm ends <<<'.data; .quad _end, __start_table'; library ends ends.o more.o
runs "111111 0 3 0" main.o more.o -lends
step "the entry point"; asm other <<<'.globl other; other: ret'
ld start.o other.o -e other -o out; same "$(entry out)" "$(address out other)"; ld start.o -e 0x1234 -o out; same "$(entry out)" 4660
ld -shared other.o -o out; same "$(entry out)" 0; ld -shared other.o --entry=other -o out; same "$(entry out)" "$(address out other)"
HELD="bounds of the image, its arrays and its sections are right"
