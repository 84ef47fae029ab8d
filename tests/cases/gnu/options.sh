#!/usr/bin/env bash
# The names and options of GNU ld.
. "$(dirname "$0")/../parts/prelude.sh"
use gnu
c a -fPIC -ffunction-sections <<<'int count = 1; int one(void) { return count; } int two(void) { return one() + 1; }'
c main -fPIC <<<'int count = 20; int one(void) { return 10; } int main(void) { printf("%d\n", two()); }'
with() { step "$*"; ld -shared a.o --fatal-warnings "$@" -o liba.so; runs 11 main.o -la; }

echo '{ global: long_gone; };' > dead.map
for name in ld ld.bfd ld.gold x86_64-linux-gnu-ld x86_64-pc-linux-gnu-ld.bfd; do
  step "$name"; ln -s "$LD" $name; silent ./$name -shared a.o --version-script dead.map -o dead.so
done
if is_offld; then
  step "as lld"; rejects long_gone "$LLD" -shared a.o --version-script dead.map -o dead.so
  step "a reproducer keeps the flavor"; ld -shared a.o --version-script dead.map -o dead.so --reproduce=case.tar
  tar xf case.tar; (cd case; silent "$LLD" @response.txt); cmp dead.so case/dead.so
  with --threads --thread-count=2
  for flag in --default-imported-symver --section-ordering-file=x -Trodata-segment=0 -zunique-symbol -zcall-nop=suffix-nop; do
    name=${flag#-z}; step "$flag"; rejects "${name%=*}.* is not supported" "$LD" -shared a.o "$flag" -o refused.so
  done
fi
with --gc-section -no-undefined-vers --sonam=liba.so; has 'soname: \[liba.so\]' "$(dynamic liba.so)"
with -pie -shared '-(' '-(' '-)' '-)' -qmagic --traditional-format --no-ld-generated-unwind-info -z nomark-plt -z nocommon
with -z unique -z loadfltr -z globalaudit; has 'GNU_FLAGS_1.*UNIQUE' "$(dynamic liba.so)"
has 'LOADFLTR.*GLOBAUDIT' "$(dynamic liba.so)"
step auditors; ld -shared a.o --audit a.so --audit b.so -P c.so -o liba.so
has '\(AUDIT\).*\[a.so:b.so\]' "$(dynamic liba.so)"; has 'DEPAUDIT.*c.so' "$(dynamic liba.so)"
with --spare-dynamic-tags=1; small=$(section_size liba.so .dynamic)
with --spare-dynamic-tags=4; holds "$(section_size liba.so .dynamic) == $small + 48"
with -z ibt -z shstk -z x86-64-baseline; has 'feature: IBT, SHSTK' "$(notes liba.so)"; has 'needed: x86-64-baseline' "$(notes liba.so)"
with -z ibtplt; has '^.plt.sec' "$(sections liba.so)"
with -z lam-u57; has LAM_U57 "$(notes liba.so)"
with -z indirect-extern-access; has 'indirect external access' "$(notes liba.so)"
step "an object's level of the instruction set is passed on"
ld -r a.o -z x86-64-v3 -o v3.o; ld -shared v3.o -o v3.so; has 'needed: x86-64-v3' "$(notes v3.so)"

step "--dynamic-list-data lets only variables be preempted"; library a a.o -Wl,--dynamic-list-data; runs 21 main.o -la
step "and a program exports them, also after LTO"
for lto in -fno-lto -flto; do
  gcc -O2 $lto -c -x c - -o plugged.o <<<'int for_plugins = 5; int helper(void) { return 1; } int main(void) { return 0; }'
  glink -O2 $lto plugged.o -Wl,--dynamic-list-data -o app; has for_plugins "$(exports app)"; lacks helper "$(exports app)"
done
step "the lists for C++"
cxx types <<<'struct S { virtual ~S(); }; S::~S() {} void *operator new(unsigned long) { return 0; } int main() {}'
glink types.o -lstdc++ -Wl,--dynamic-list-cpp-typeinfo -o app; has '_ZTI1S _ZTS1S' "$(exports app)"; lacks _ZN1S "$(exports app)"
step "--gc-keep-exported"
ld start.o a.o --gc-sections -o app; lacks two "$(symbols app)"
ld start.o a.o --gc-sections --gc-keep-exported -o app; has two "$(symbols app)"; ./app
step "--ignore-unresolved-symbol"; c open -fPIC <<<'void f(void) { later(); }'
rejects later "$LD" -shared -Bgroup open.o -o open.so
ld -shared -z defs --ignore-unresolved-symbol=later open.o -o open.so; has 'UND later' "$(dynamic_symbols open.so)"
step "-R with a file"; asm rom <<<'.globl rom; rom = 0x1234'; asm use <<<'.data; .quad rom'; ld rom.o start.o -e 0 -o rom.elf
ld use.o -e 0 -R rom.elf -o app; prints 1234 words app .data
step "questions"; prints elf64-x86-64 "$LD" --print-output-format; prints /root "$LD" --sysroot=/root --print-sysroot
HELD="each option does what it does in GNU ld, or is refused by name"
