#!/usr/bin/env bash
# Build ids, package metadata, and the merging of GNU properties.
. "$(dirname "$0")/../parts/prelude.sh"
use host
id() { ld start.o "$@" -o out; notes out | sed -n 's/.*Build ID: //p'; }
for pair in =fast:16 =md5:32 =sha1:40 =tree:40 =uuid:32 :40; do step "--build-id${pair%:*}"; has "^[0-9a-f]{${pair#*:}}\$" "$(id "--build-id${pair%:*}")"; done
step "given, or none"; same "$(id --build-id=0x0123abcdef012345)" 0123abcdef012345; same "$(id --build-id --build-id=none)" ""; same "$(id)" ""
step "follows the contents"; same "$(id --build-id)" "$(id --build-id)"; [ "$(id --build-id)" != "$(id --build-id --defsym=a=1)" ] || fail unchanged
[ "$(id --build-id=uuid)" != "$(id --build-id=uuid)" ] || fail "a repeated uuid"
step "in the first page"; same "$(segments_of out .note.gnu.build-id)" "LOAD:R NOTE:R"; holds "$(section_column out .note.gnu.build-id 4) < 4096"
step "--package-metadata"; ld start.o '--package-metadata={"name":%22x%22}' -o out; has 'FDO .*\{"name":"x"\}' "$(notes out | xargs -d '\n')"
step "notes of two alignments"; asm own <<<'.section .note.four,"a",@note; .p2align 2; .long 4, 4, 1; .string "ONE"; .long 1
  .section .note.eight,"a",@note; .p2align 3; .long 4, 8, 1; .string "TWO"; .quad 2'
ld start.o own.o -z nosectionheader -o out; has ONE "$(notes out)"; has TWO "$(notes out)"

c full -fPIC -fcf-protection=full <<<'int f(void) { return g(); }'; c branch -fPIC -fcf-protection=branch <<<'int b;'; c none -fcf-protection=none <<<'int n;'
features() { ld -shared "$@" -o out 2> /dev/null; notes out | sed -n 's/.*x86 feature: //p'; }
step "all inputs must agree"; same "$(features full.o)" "IBT, SHSTK"; has GNU_PROPERTY "$(segments out)"; has '^\.plt\.sec ' "$(sections out)"
same "$(features full.o branch.o)" IBT; same "$(features full.o none.o)" ""; lacks 'GNU_PROPERTY' "$(segments out)"
step "forced"; same "$(features none.o -z force-ibt)" IBT; same "$(features none.o -z shstk)" SHSTK
step "-z cet-report"; warns 'none.o: -z cet-report: file does not have GNU_PROPERTY_X86_FEATURE_1_IBT' "$LD" -shared full.o none.o -z cet-report=warning
rejects 'branch.o: .*SHSTK' "$LD" -shared branch.o -z cet-report=error
step "through -r"; ld -r full.o branch.o -o both.o; same "$(features both.o)" IBT
step "an IBT PLT runs"; c main -fno-pic -fcf-protection <<<'static int real(void) { return 1; } static void *pick(void) { return real; }
  int f(void) __attribute__((ifunc("pick"))); int main(void) { int (*volatile p)(const char *) = puts; p("a"); printf("%d\n", f()); }'
for binding in lazy now; do runs $'a\n1' -no-pie main.o -Wl,-z,force-ibt,-z,$binding,-w; done; has endbr64 "$(objdump -d -j .plt.sec app)"
HELD="notes are present, aligned and merged"
