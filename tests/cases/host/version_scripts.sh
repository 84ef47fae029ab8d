#!/usr/bin/env bash
# Patterns, their precedence, and chains of versions.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cxx lib -fPIC <<<'extern "C" { int foo1, foo2, foobar, bar, baz; } namespace n { int f(int) { return 0; } int f(char *) { return 0; }
  template <class T> int t(T) { return 0; } template int t(long); }'
gives() { step "$2"; echo "$2" > map; library v lib.o -Wl,--version-script=map "${@:3}"; same "$(exports libv.so)" "$1"; }
gives "bar foo1" '{ global: foo1; bar; local: *; };'; lacks VERDEF "$(dynamic libv.so)"; has 'LOCAL .* baz$' "$(symbols libv.so)"
gives "foo1 foo2" '{ foo?; local: *; };'
gives "bar foo2" '{ global: foo[2-9]; ba[!z]; local: *; };'
gives "baz" '{ global: ba[^r]; local: *; };'
gives "bar baz foo1" '{ global: foo1; local: foo*; _Z*; };'
gives "foo2 foobar" '{ global: foo*; local: foo1; *; };'
gives "bar" '{ local: *; global: "bar"; absent; };' -Wl,--undefined-version
gives "_ZN1n1fEPc _ZN1n1fEi" '{ global: extern "C++" { n::f* }; local: *; };'
gives "_ZN1n1fEPc _ZN1n1tIlEEiT_ bar" '{ extern "C++" { "n::f(char*)"; "int n::t<long>(long)"; bar; }; local: *; };'
gives "bar" '{ extern "C" { bar; }; local: *; };'
gives "bar" $'# comment\n{ /* another\n one */ global : bar ; # more\n local : * ; } ;'
gives "" '{ local: *; };'
gives "bar@@V1 foo1@@V1 foo2@@V2 foobar@@V2" 'V1 { bar; foo1; local: *; }; V2 { foo*; } V1;'
gives "foo1@@V1 foo2@@V1 foobar@@V2" 'V1 { foo*; local: *; }; V2 { foob*; };'
gives "bar@@V1 baz@@V1 foo1@@V2 foo2@@V1 foobar@@V1" 'V1 { *; local: _Z*; }; V2 { foo1; };'
gives "bar@@LIB_1.0-x" 'EMPTY {}; LIB_1.0-x { global: bar; local: *; } EMPTY;' -Wl,-soname,libv.so.1
has 'Flags: BASE +Index: 1 .*Name: libv.so.1' "$(readelf -V libv.so)"; has 'Index: 2 .*Name: EMPTY' "$(readelf -V libv.so)"
echo 'MORE { baz; };' > second; gives "bar@@V1 baz@@MORE" 'V1 { bar; local: *; };' -Wl,--version-script=second
has 'BASE .*Name: libv.so' "$(readelf -V libv.so)"
step "a program uses the version"; c main -fPIC <<<'extern int bar; int main(void) { printf("%d\n", bar); }'; runs 0 main.o -lv
has ' bar@V1' "$(dynamic_symbols app)"; has 'File: libv.so' "$(readelf -V app)"; lacks MORE "$(readelf -V app)"
step "in a linker script"; echo 'VERSION { S { bar; local: *; }; }' > version.ld; library v lib.o version.ld; same "$(exports libv.so)" bar@@S
step "in a program"; echo 'P { main; local: *; };' > map; runs 0 main.o lib.o -rdynamic -Wl,--version-script=map; same "$(exports app)" main@@P
step "undefined symbols are left alone"; library v main.o -Wl,--version-script=map; has 'GLOBAL DEFAULT UND bar$' "$(dynamic_symbols libv.so)"

refused() { step "$2"; echo "$2" > map; rejects "$1" "$LD" -shared lib.o --version-script=map -o bad; }
refused "assignment of 'V1' to symbol 'absent' failed: symbol not defined" 'V1 { absent; };'
refused 'map:1: .*expected' 'V1 { bar };'; refused 'map:.*EOF' 'V1 { bar;'
refused 'anonymous version' 'V1 { bar; }; { baz; };'; refused '[Uu]nknown language' '{ extern "Java" { bar; }; };'
step "one name in two versions"; echo 'V1 { bar; }; V2 { bar; };' > map
warns "attempt to reassign symbol 'bar'" "$LD" -shared lib.o --version-script=map -o out
HELD="exact names beat globs, later globs beat earlier ones, and * comes last"
