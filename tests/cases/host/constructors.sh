#!/usr/bin/env bash
# Start-up and shut-down functions run in the order that their priorities and the command line give.
. "$(dirname "$0")/../parts/prelude.sh"
use host
unit() { c "$1" -fPIC <<<"__attribute__((constructor$2)) static void c(void) { printf(\"+$1\"); }
  __attribute__((destructor$2)) static void d(void) { printf(\"-$1\"); }"; }
unit a ""; unit b "(65000)"; unit c "(101)"; unit d "(2000)"; unit e ""
c main <<<'static void early(void) { printf("<"); } __attribute__((section(".preinit_array"), used)) static void *p = early; int main(void) { printf("|"); }'
for kind in "${KINDS[@]}"; do step "$kind"; runs "<+c+d+b+a+e|-e-a-b-d-c" "$kind" main.o a.o b.o c.o d.o e.o -Wl,--gc-sections; done
has '^\.init_array INIT_ARRAY' "$(sections app)"; has GNU_RELRO "$(segments_of app .init_array)"
step "through -r"; ld -r a.o b.o c.o -o abc.o; runs "<+c+d+b+a+e|-e-a-b-d-c" main.o abc.o d.o e.o
step "libraries"; library x a.o c.o; runs "<+c+a+d|-d-a-c" main.o d.o -lx
step "--init and --fini"; c hooks -fPIC -ffunction-sections -fvisibility=hidden <<<'void up(void) { printf("up"); } void down(void) { printf("down"); }'
library x hooks.o -Wl,-init,up,-fini,down,--gc-sections; runs "<up|down" main.o -lx
ld -shared hooks.o -o out; lacks '\((INIT|FINI)' "$(dynamic out)"
step "pieces of .init run in turn"; asm piece <<<'.section .init,"ax"; call up'; runs "<up|" main.o piece.o hooks.o
HELD="priorities order constructors and destructors in every kind of output"
