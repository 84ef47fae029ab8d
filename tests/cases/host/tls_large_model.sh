#!/usr/bin/env bash
# The large model calls __tls_get_addr through a register; the psABI gives these sequences relaxations of their own.
# Differs from lld: it refuses these sequences.
. "$(dirname "$0")/../parts/prelude.sh"
use host
c use -O2 -fPIC -mcmodel=large <<'E'
extern __thread int far; static __thread int a = 2, b = 3;
void set(void) { a += 10; b += 10; }
int main(int n) { if (n) set(); printf("%d\n", far + a + b); }
E
c far -fPIC <<<'__thread int far = 1;'; library far far.o
for kind in "${KINDS[@]}"; do step "$kind"; runs 26 "$kind" use.o far.o; done
step "to initial-exec"; runs 26 use.o -lfar
HELD="general and local dynamic sequences of the large model work in programs"
