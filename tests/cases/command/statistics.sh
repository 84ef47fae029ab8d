#!/usr/bin/env bash
# --stats says on standard error where a link's time and bytes went, and changes nothing else.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
TARGETS=(-nogpulib "--offload-arch=gfx900,gfx1100")
three_units; gpuxx -g u1.hip u2.hip; gpuxx -fgpu-rdc u3.hip
ld() { "$LD" -shared "$@" > listing 2> statistics; prints "" cat listing; }
cell() { awk -F '  +' -v row="$1" -v column="$2" '$1 == row { value = $column } END { print value }' statistics; }
size() { stat -c %s "$@" | awk '{ sum += $1 } END { print sum }'; }

step "a link that only copies bundles"; ld u1.o u2.o --stats -o plain.so
for phase in load resolve layout write; do has '^[0-9]+\.[0-9]{3}$' "$(cell $phase 2)"; done
fatbin plain.so section; same "$(cell .hip_fatbin 2) $(cell total 2)" "$(size section) $(size plain.so)"
ld u1.o u2.o -o quiet.so; cmp plain.so quiet.so; prints "" cat statistics

step "bytes before and after"
ld u1.o u2.o --stats --offload-strip-debug --offload-compress --offload-arch=gfx1100 -o small.so
for name in plain small; do "$LD" extract $name.so -o $name > /dev/null; done
same "$(cell gfx1100 5) $(cell gfx1100 6)" "$(size plain/*-gfx1100.co) $(size small/*)"
same "$(cell gfx900 5) $(cell gfx900 6)" "$(size plain/*-gfx900.co) 0"
stored() { "$LD" inspect --json "$1" | sed -n 's/.*"device_size": \([0-9]*\),/\1/p'; }
same "$(cell '2 bundles' 2) $(cell '2 bundles' 3)" "$(stored plain.so) $(stored small.so)"

step "time by target, and the cache"
for expected in "0 2" "2 0"; do
  ld u3.o --stats --time-trace --offload-cache-dir=cache -o new.so
  same "$(cell 'generated code' 2) $(cell 'generated code' 3)" "$expected"
  if [ "$expected" = "0 2" ]; then has '[1-9]' "$(cell gfx900 2)"; else same "$(cell gfx900 2)" 0.000; fi
done
has '"generate code"' "$(cat new.so.time-trace)"
HELD="the figures are those of the files"
