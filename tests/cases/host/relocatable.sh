#!/usr/bin/env bash
# -r gives an object that offld, lld and GNU ld all link.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c one -g -O1 -fPIC -ffunction-sections <<<'static int n = 1; __thread int t = 2; __attribute__((visibility("hidden"))) int hidden = 3;
  __attribute__((weak)) int absent(void); int one(void) { puts("one"); return n++ + t + (absent ? 100 : 0); }'
c two -g -O1 -fPIC <<<'static int n = 10; static __thread int u = 20; static char zero[9]; extern int hidden;
  int two(void) { puts("two"); return n++ + u++ + hidden + zero[u % 9]++; }'
c main -g <<<'int main(void) { int a = one(); printf("%d\n", a + two()); }'
WANT=$'one\ntwo\n36'
step "the object"; ld -r one.o two.o -o both.o; has 'Type: REL' "$(header both.o)"; same "$(segments both.o)" ""
has 'GLOBAL HIDDEN [0-9]+ hidden$' "$(symbols both.o)"; has 'WEAK DEFAULT UND absent$' "$(symbols both.o)"
has '^\.text\.one ' "$(sections both.o)"; has '^\.note\.GNU-stack ' "$(sections both.o)"; lacks '^\.(got|dyn|plt)' "$(sections both.o)"
silent sh -c 'readelf -aW both.o > /dev/null'
step "linked by us"; for kind in -pie -static; do runs "$WANT" "$kind" main.o both.o; done
for other in bfd lld; do step "linked by $other"; silent clang -fuse-ld=$other main.o both.o -o app; prints "$WANT" ./app; done
step "twice"; ld -r main.o both.o -o all.o; runs "$WANT" all.o -Wl,--gc-sections
has ':2$' "$(llvm-addr2line -e app "$(printf %x "$(address app two)")")"; llvm-dwarfdump --verify --quiet app
step "GNU ld's output"; ld.bfd -r one.o two.o -o theirs.o; runs "$WANT" main.o theirs.o
step "archives"; ar rc lib.a one.o two.o start.o; ld -r main.o lib.a -o all.o; lacks _start "$(symbols all.o)"; runs "$WANT" all.o
step "through the driver"; glink -r one.o two.o -o both.o; runs "$WANT" main.o both.o
step "-x"; ld -r -x one.o two.o -o both.o; runs "$WANT" main.o both.o
step "with a script"; echo 'SECTIONS { .text : { *(.text .text.*) } /DISCARD/ : { *(.comment) } }' > merge.ld
ld -r -T merge.ld one.o two.o -o both.o; lacks '^\.(text\.one|comment)' "$(sections both.o)"; runs "$WANT" main.o both.o
step "compressed"; ld -r --compress-debug-sections=zlib one.o two.o -o both.o; runs "$WANT" main.o both.o; llvm-dwarfdump --verify --quiet app
step "a build id"; ld -r --build-id one.o -o id.o; has 'Build ID' "$(notes id.o)"; runs "$WANT" main.o id.o two.o; same "$(notes app | grep -c 'Build ID')" 1
step "link order"; clang_c patch -ffunction-sections -fpatchable-function-entry=2 <<<'void p(void) {} void q(void) {}'
ld -r patch.o -o both.o; same "$(sections both.o | grep -c '^__patchable_function_entries .* WAL ')" 2
step "bounds stay undefined"; asm bounds <<<'.section table,"a"; .quad __start_table, _end'; ld -r bounds.o -o both.o
has 'UND __start_table' "$(symbols both.o)"; has 'UND _end' "$(symbols both.o)"
step "no shared input"; library x one.o; rejects 'dynamic object' "$LD" -r two.o libx.so; rejects 'may not be used together' "$LD" -r -shared one.o
HELD="partial links keep symbols, TLS, groups and debug information"
