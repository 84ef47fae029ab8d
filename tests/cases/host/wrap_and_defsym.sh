#!/usr/bin/env bash
# Symbols that the command line renames or makes.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main <<<'int main(void) { printf("%d\n", f()); }'; c f -fPIC <<<'int f(void) { return 1; }'
c wrapper -fPIC <<<'int __wrap_f(void) { return 10 + __real_f(); }'; library f f.o; ar rc all.a f.o wrapper.o
step "objects"; runs 11 main.o f.o wrapper.o -Wl,--wrap=f,--wrap=f,--wrap=absent,--gc-sections
step "archives"; runs 11 main.o all.a -Wl,-wrap,f
step "a library's function"; runs 11 main.o wrapper.o -Wl,--as-needed -lf -Wl,--wrap=f; lacks __real_f "$(dynamic_symbols app)"
step "a wrapper in a library"; library wrapper wrapper.o -lf -Wl,--wrap=f; has 'UND f$' "$(dynamic_symbols libwrapper.so)"
runs 11 main.o -lwrapper -lf -Wl,--wrap=f
step "no real function is needed"; c alone <<<'int __wrap_f(void) { return 5; }'; runs 5 main.o alone.o -Wl,--wrap=f
step "no wrapper"; rejects 'undefined symbol: __wrap_f' "${GCC[@]}" main.o f.o -Wl,--wrap=f
step "the C library"; c malloc <<<'void *__real_malloc(long); int n; void *__wrap_malloc(long s) { n += s == 77; return __real_malloc(s); }
  int main(void) { malloc(77); printf("%d\n", n); }' -fno-builtin
for kind in -pie -static; do runs 1 "$kind" malloc.o -Wl,--wrap=malloc; done
step "-r"; ld -r main.o --wrap=f -o partial.o; has 'UND __wrap_f$' "$(symbols partial.o)"

step "an alias"; c g -ffunction-sections <<<'int g(void) { return 2; }'; ar rc g.a g.o
runs 2 main.o g.a -Wl,--defsym=f=g,--gc-sections; has 'FUNC GLOBAL DEFAULT [0-9]+ f$' "$(symbols app)"
step "replaces a definition"; runs 2 main.o f.o g.o -Wl,--defsym,f=g
step "numbers and sums"; ld start.o --defsym=a=0x10 --defsym='b=a*2+1K' --defsym=c=_start+4 --defsym=d=c-_start -o out
has '^0+10 0 NOTYPE GLOBAL DEFAULT ABS a$' "$(symbols out)"; same "$(address out b) $(address out d)" "1056 4"
holds "$(address out c) == $(address out _start) + 4"; same "$(section_of out c)" .text
step "exported"; library alias g.o -Wl,--defsym=f=g; runs 2 main.o -lalias
step "mistakes"; rejects 'symbol not found: absent' "$LD" start.o --defsym=a=absent; rejects defsym "$LD" start.o --defsym=a
step "--just-symbols"; ld start.o --defsym=number=0x4242 -o donor; asm user <<<'.data; .quad number, _start'
ld user.o --just-symbols=donor -o out; same "$(words out .data)" "4242 $(printf %x "$(address donor _start)")"
HELD="wrapping, aliases and borrowed addresses work"
