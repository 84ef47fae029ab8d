#!/usr/bin/env bash
# Which definitions of a library others can see and replace.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c lib -fPIC <<'E'
int datum = 1; int function(void) { return 1; }
__attribute__((weak)) int weak_datum = 1; __attribute__((weak)) int weak_function(void) { return 1; }
void show(void) { printf("%d%d%d%d\n", datum, function(), weak_datum, weak_function()); }
E
c main <<<'int datum = 2, weak_datum = 2; int function(void) { return 2; } int weak_function(void) { return 2; } int main(void) { show(); }'
binds() { step "${*:2}"; library x lib.o "${@:2}"; runs "$1" main.o -lx -rdynamic; }
binds 2222; binds 1111 -Wl,-Bsymbolic; has 'FLAGS.*SYMBOLIC' "$(dynamic libx.so)"
binds 2121 -Wl,-Bsymbolic-functions; binds 1122 -Wl,-Bsymbolic-non-weak; binds 2122 -Wl,-Bsymbolic-non-weak-functions
binds 2222 -Wl,-Bsymbolic,-Bno-symbolic; binds 2221 -Wl,-Bsymbolic-functions,--export-dynamic-symbol=function
echo '{ datum; weak_f*; };' > list; binds 2112 -Wl,--dynamic-list=list; same "$(exports libx.so)" "datum function show weak_datum weak_function"
binds 2222 -Wl,--export-dynamic-symbol-list=list; binds 2122 -Wl,-Bsymbolic-functions,--export-dynamic-symbol-list=list

step "the strictest visibility wins, from references too"
asm strict <<<'.hidden datum; .protected function; .internal weak_datum; .data; .quad datum, function, weak_datum'; binds 1112 strict.o
same "$(exports libx.so)" "function show weak_function"; has 'PROTECTED [0-9]+ function$' "$(dynamic_symbols libx.so)"
has 'LOCAL HIDDEN [0-9]+ datum$' "$(symbols libx.so)"
step "but not from a member that is not loaded"; ar rc strict.a strict.o; binds 2222 strict.a
step "a hidden reference is not met by a library"; rejects 'undefined hidden symbol: datum' "$LD" -shared strict.o libx.so
has 'undefined protected symbol: function' "$ERR"

cxx names <<<'namespace n { int f(int) { return 0; } int g() { return 0; } } int a1, a2, b1; int main() { puts("ok"); }'
step "--dynamic-list in a program"; echo '{ a?; extern "C++" { "n::f(int)"; }; absent; };' > list
runs ok names.o -Wl,--dynamic-list=list,--gc-sections; same "$(exports app)" "_ZN1n1fEi a1 a2"
step "--export-dynamic-symbol"; runs ok names.o '-Wl,--export-dynamic-symbol=[ab]1'; same "$(exports app)" "a1 b1"
step "--exclude-libs"; ar rc libnames.a names.o
for excluded in ALL libnames.a other.a:libnames.a; do
  library y -Wl,-u,main -lnames -Wl,--exclude-libs=$excluded; same "$(exports liby.so)" ""
done
library y -Wl,-u,main -lnames -Wl,--exclude-libs=other.a; has main "$(exports liby.so)"
step "unique symbols"; asm unique <<<'.data; .globl u; .type u, @gnu_unique_object; u: .long 0'
ld -shared unique.o -o out; has 'UNIQUE .* u$' "$(dynamic_symbols out)"; has 'OS/ABI: UNIX - GNU' "$(header out)"
ld -shared unique.o --no-gnu-unique -o out; has 'GLOBAL .* u$' "$(dynamic_symbols out)"
HELD="-Bsymbolic, lists and visibility decide binding as in lld"
