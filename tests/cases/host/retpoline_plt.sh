#!/usr/bin/env bash
# -z retpolineplt: the PLT has no indirect jump.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c main -fno-builtin <<<'static int two(void) { return 2; } static void *pick(void) { return two; } int chosen(void) __attribute__((ifunc("pick")));
int main(void) { printf("%d ", 1); printf("%d %s %.1f\n", chosen(), "and", 0.5); }'
for kind in "${KINDS[@]}"; do
  for binding in lazy now; do
    step "$kind $binding"; runs "1 2 and 0.5" "$kind" main.o -Wl,-z,retpolineplt,-z,$binding
    plt=$(objdump -d -j .plt app); has lfence "$plt"; lacks '(jmp|call) +\*' "$plt"
  done
done
step "control-flow protection"; c marked -fPIC -fcf-protection <<<'void hello(void) { puts(""); }'
ld -shared marked.o -o out; has SHSTK "$(notes out)"; ld -shared -z retpolineplt marked.o -o out; lacks 'IBT|SHSTK' "$(notes out)"
rejects retpolineplt "$LD" -shared -z retpolineplt -z force-ibt marked.o -o out
HELD="calls bind and run through a retpoline"
