#!/usr/bin/env bash
# Every TLS model, in every kind of output, with each form of the call to __tls_get_addr.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cat > use.c <<'E'
extern __thread int far; __thread int near = 2; static __thread int mine = 3, zero; static __thread char wide[64] __attribute__((aligned(64)));
__attribute__((noinline)) void bump(void) { far += 10; near += 10; mine += 10; zero += 10; wide[63]++; }
int sum(void) { char *volatile p = wide; return far + near + mine + zero + p[63] + (long)p % 64; }
E
c far -fPIC <<<'__thread int far = 1;'; library far far.o
c main -fPIC <<'E'
#include <pthread.h>
void bump(void); int sum(void);
static void *other(void *p) { printf("%d ", sum()); return p; }
int main(void) { pthread_t t; bump(); pthread_create(&t, 0, other, 0); pthread_join(t, 0); printf("%d\n", sum()); }
E
for flags in -ftls-model=global-dynamic -fno-plt -mcmodel=large -mtls-dialect=gnu2 -ftls-model=initial-exec \
  "-fno-plt -Wa,-mrelax-relocations=no"; do
  # shellcheck disable=SC2086
  c use -O2 -fPIC $flags < use.c
  # Sequences of the large model cannot be relaxed by lld 22, which the case tls_large_model covers.
  if [ "$flags" != -mcmodel=large ]; then
    for kind in "${KINDS[@]}"; do step "$flags $kind"; runs "6 47" "$kind" main.o use.o far.o; done
    step "$flags, defined in a library"; runs "6 47" main.o use.o -lfar
    step "$flags --no-relax"; runs "6 47" main.o use.o far.o -Wl,--no-relax
  fi
  step "$flags, used in a library"; library use use.o; runs "6 47" main.o -luse -lfar
  step "$flags, defined in the program"; runs "6 47" main.o far.o -luse
  step "$flags -Bsymbolic"; library use use.o far.o -Wl,-Bsymbolic; runs "6 47" main.o -luse
done
step "local-exec"; c use -O2 -fPIE -ftls-model=local-exec < use.c
for kind in "${KINDS[@]}"; do runs "6 47" "$kind" main.o use.o far.o; done
HELD="each thread has its own, initialised and aligned copy under every model"
