#!/usr/bin/env bash
# The options that only the loader reads.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c lib -fPIC <<<'static int v = 3; int *p = &v; int f(void) { return *p + getpid() * 0; }'; c main <<<'int main(void) { printf("%d\n", f()); }'
tag() { step "${*:2}"; ld -shared lib.o "${@:2}" -o out; has "$1" "$(dynamic out)"; }
tag 'SONAME.*\[libx.so.1\]' -h libx.so.1; lacks 'DEBUG|FLAGS|RPATH|RUNPATH' "$(dynamic out)"; lacks INTERP "$(segments out)"
tag 'RUNPATH.*\[/a:\$ORIGIN/b\]' -rpath /a -rpath='$ORIGIN/b'; tag '\(RPATH.*\[/a\]' -R /a --disable-new-dtags
tag 'AUXILIARY.*\[two\]' -f one --auxiliary=two; tag 'FILTER.*\[one\]' -F one
tag 'FLAGS\) BIND_NOW' -z now; has 'FLAGS_1\) Flags: NOW' "$(dynamic out)"; tag 'JMPREL' -z now -z lazy; lacks NOW "$(dynamic out)"
tag 'FLAGS\) ORIGIN' -z origin; has 'Flags: ORIGIN' "$(dynamic out)"
for pair in global:GLOBAL initfirst:INITFIRST interpose:INTERPOSE nodefaultlib:NODEFLIB nodelete:NODELETE nodlopen:NOOPEN; do
  tag "Flags: ${pair#*:}\$" -z "${pair%:*}"
done
tag 'RELACOUNT\) 1$'; has R_X86_64_RELATIVE "$(relocations out | sed -n 4p)"
step "programs"; runs 3 main.o lib.o; has '\(DEBUG\)' "$(dynamic app)"; has 'Flags: PIE' "$(dynamic app)"
ld -pie start.o --dynamic-linker=/my/loader -o out; has 'interpreter: /my/loader' "$(readelf -l out)"
ld -pie start.o --dynamic-linker=/my/loader --no-dynamic-linker -o out; lacks INTERP "$(segments out)"
rejects 'without -shared' "$LD" start.o -F one
step "-z rodynamic"; ld -shared lib.o -z rodynamic -o out; has '^\.dynamic .* A ' "$(sections out)"

seq 3000 | sed 's/.*/.globl s&; s&: ret/' | asm many
for style in sysv gnu both; do
  step "--hash-style=$style"; library x lib.o many.o -Wl,--hash-style=$style
  case $style in sysv) want=.hash ;; gnu) want=.gnu.hash ;; both) want=".gnu.hash .hash" ;; esac
  same "$(section_order libx.so '.*hash' | xargs -n1 | sort | xargs)" "$want"
  c lookup <<<'void *dlsym(); int main(void) { int n = 0; char s[9]; for (int i = 0; i < 3100; i++) sprintf(s, "s%d", i), n += !!dlsym(0L, s); printf("%d\n", n); }'
  runs 3000 lookup.o -lx
done
step "a library that exports nothing"; asm empty < /dev/null; ld -shared empty.o -o libempty.so; runs 3 main.o lib.o -lempty
HELD="tags, flags and hash tables are what the options ask for"
