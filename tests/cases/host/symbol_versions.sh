#!/usr/bin/env bash
# .symver: several versions of one name, and references to a chosen one.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cat > lib.c <<'E'
int old(void) { return 1; } int new(void) { return 2; } int f(void); int inside(void) { return f(); }
int old_datum = 10, new_datum = 20;
__asm__(".symver old, f@V1; .symver new, f@@V2; .symver old_datum, v@V1; .symver new_datum, v@@V2");
E
c lib -fPIC < lib.c; echo 'V1 { global: inside; f; v; local: *; }; V2 { } V1;' > map
library v lib.o -Wl,--version-script=map
step "definitions"; same "$(exports libv.so)" "f@@V2 f@V1 inside@@V1 v@@V2 v@V1"
MAIN='extern int v; int f(void), inside(void); int main(void) { printf("%d %d %d\n", f(), v, inside()); }'
c plain <<<"$MAIN"; c older -fPIC <<<"$MAIN __asm__(\".symver f, f@V1; .symver v, v@V1\");"
c newer <<<"$MAIN __asm__(\".symver f, f@V2; .symver v, v@V2\");"
step "the default"; runs "2 20 2" plain.o -lv; has 'UND f@V2' "$(dynamic_symbols app)"
step "an old one"; runs "1 10 2" older.o -lv; has 'UND f@V1' "$(dynamic_symbols app)"
step "the default, by name"; runs "2 20 2" newer.o -lv
step "both in one program"; c extra <<<'int f(void); int extra(void) { return f(); }'
runs "1 10 2" older.o extra.o -lv; has 'UND f@V2' "$(dynamic_symbols app)"
runs "2 20 2" newer.o extra.o -lv
step "from objects and archives"; ar rc lib.a lib.o
runs "2 20 2" plain.o lib.o; runs "1 10 2" older.o lib.o; runs "2 20 2" -static plain.o lib.a
step "through -r"; ld -r lib.o -o again.o; has ' f@@V2$' "$(symbols again.o)"; library v again.o -Wl,--version-script=map,--gc-sections
runs "1 10 2" older.o -lv
step "a library asks for an old one"; library older older.o -lv; runs "1 10 2" -lolder -lv
step "a version that the library lacks"; c wrong <<<"$MAIN __asm__(\".symver f, f@V3\");"; rejects 'undefined symbol: f@V3' "${GCC[@]}" wrong.o -lv
step "a version that the script lacks"; rejects 'symbol f@@?V[12] has undefined version V[12]' "$LD" -shared lib.o -o bad
step "a hidden version does not meet a plain reference"; asm only <<<'.globl old; old: ret; .symver old, g@V1'
echo 'V1 { g; local: *; };' > one; library only only.o -Wl,--version-script=one
c g <<<'int main(void) { g(); }'; rejects 'undefined symbol: g' "${GCC[@]}" g.o -lonly
step "a name that is its own version"; asm self <<<'.globl g; g: ret; .symver g, g@V1'; library self self.o -Wl,--version-script=one
same "$(exports libself.so)" g@V1
step "and its own default"; asm self <<<'.globl g; g: ret; .symver g, g@@V1'
for script in 'V1 { };' 'V1 { local: *; };'; do
  echo "$script" > own; library self self.o -Wl,--version-script=own; same "$(exports libself.so)" g@@V1
done
step "@@@"; asm triple <<<'.globl g; g: ret; .symver g, g@@@V1'; library triple triple.o -Wl,--version-script=one; same "$(exports libtriple.so)" g@@V1
step "two defaults"; asm second <<<'.globl h; h: ret; .symver h, f@@V1'; rejects 'duplicate symbol: f' "$LD" -shared lib.o second.o --version-script=map
step "an old version of the C library's"; c memcpy -fno-builtin <<<'__asm__(".symver memcpy, memcpy@GLIBC_2.2.5");
  int main(void) { char b[3]; memcpy(b, "ok", 3); puts(b); }'; runs ok memcpy.o; has 'memcpy@GLIBC_2.2.5' "$(dynamic_symbols app)"
HELD="each reference gets the version that it names"
