#!/usr/bin/env bash
# Rights, alignment and addresses of segments.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main -fPIE <<<'const char text[] = "ok"; const char *const pointer = text; int datum = 1; char zero[99999]; __thread int t = 1;
  int main(void) { puts(*(char *volatile *)&pointer + zero[99998] + datum - t); }'
rights() { same "$(segments_of app "$1")" "$2"; }
loads() { segments app | grep ^LOAD; }
step "by default"; runs ok main.o; rights .rodata LOAD:R; rights .text LOAD:RE; rights .data LOAD:RW; rights .bss LOAD:RW
for section in .got .data.rel.ro; do rights $section "LOAD:RW GNU_RELRO:R"; done; rights .got.plt LOAD:RW
rights .tdata "LOAD:RW TLS:R GNU_RELRO:R"; same "$(segments app | head -2 | cut -d' ' -f1 | xargs)" "PHDR INTERP"; holds "$(stat -c %s app) < 30000"
step "RELRO ends on a page"; holds "($(segments app | awk '$1 == "GNU_RELRO" { print $3 "+" $6 }')) % 4096 == 0"
c writes -fPIE <<<'int v, *const p = &v; int main(void) { *(int *volatile *)&p = 0; puts("written"); }'
glink writes.o -o app; if (./app; exit) &> /dev/null; then fail "RELRO is writable"; fi
step "-z norelro"; runs written writes.o -Wl,-z,norelro; lacks RELRO "$(segments app)"
step "-z now"; runs ok main.o -Wl,-z,now; rights .got.plt "LOAD:RW GNU_RELRO:R"
step "--no-rosegment"; runs ok main.o -Wl,--no-rosegment; rights .rodata LOAD:RE
step "-z separate-code"; runs ok main.o -Wl,-z,separate-code; has '^LOAD 0x[0-9a-f]*000 .* RE ' "$(loads)"
step "-z separate-loadable-segments"; runs ok main.o -Wl,-z,separate-loadable-segments; same "$(loads | grep -vc '^LOAD 0x[0-9a-f]*000 ')" 0
step "page sizes"; runs ok main.o -Wl,-z,max-page-size=0x200000,-z,common-page-size=0x10000; same "$(loads | cut -d' ' -f8 | uniq)" 0x200000
rejects 'power of 2' "$LD" start.o -z max-page-size=3000
step "a large alignment"; c aligned <<<'char big[1] __attribute__((aligned(1 << 20))) = {1};'; runs ok main.o aligned.o
holds "$(address app big) % (1 << 20) == 0"; has ' RW 0x100000$' "$(loads)"
step "the stack"; runs ok main.o -Wl,-z,stack-size=0x123000; has '^GNU_STACK .* 0x123000 RW ' "$(segments app)"
ld start.o -z nognustack -o app; lacks GNU_STACK "$(segments app)"; ld start.o -z execstack -z noexecstack -o app; has '^GNU_STACK .* RW ' "$(segments app)"

step "--image-base"; runs ok -no-pie main.o; has '^LOAD 0x0+ 0x0+200000 ' "$(loads)"
runs ok -no-pie main.o -Wl,--image-base=0x8000000; has '^LOAD 0x0+ 0x0+8000000 ' "$(loads)"
ld start.o --image-base=0xffffffff80000000 -o app; has '^LOAD 0x0+ 0xffffffff80000000 ' "$(loads)"
step "fixed sections"; runs ok -no-pie main.o -Wl,-Ttext=0x500000,-Tdata=600000,--section-start=.bss=0x700000
same "$(for s in .text .data .bss; do printf '%x ' "$(section_address app $s)"; done)" "500000 600000 700000 "; holds "$(stat -c %s app) < 60000"
asm data <<<'.data; .quad 1'
step "overlap"; rejects 'overlaps with' "$LD" start.o data.o -Ttext=0x300000 -Tdata=0x300004; ld start.o data.o -Ttext=0x300000 -Tdata=0x300004 --no-check-sections
step "-N and -n"; ld -N start.o data.o -o app; rights .text LOAD:RWE; rights .data LOAD:RWE; ld -n start.o data.o -o app; lacks '0x1000$' "$(loads)"
step "-z nosectionheader"; runs ok main.o -Wl,-z,nosectionheader; has 'Number of section headers: 0' "$(header app)"
step "--oformat=binary"; ld start.o --oformat=binary -o raw; bytes start.o .text | cmp - raw
step "writable code"; asm both <<<'.section .patchable,"awx"; ret'; ld start.o both.o -o app; rights .patchable LOAD:RWE
HELD="each section gets the rights and the place that the options ask for"
