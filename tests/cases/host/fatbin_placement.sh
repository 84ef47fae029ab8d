#!/usr/bin/env bash
# .hip_fatbin is last, in a read-only segment of its own, in every kind of output and past 4 GiB.
# Differs from lld: it puts the section among the read-only data.
. "$(dirname "$0")/../parts/prelude.sh"
use host sparse
blob one FIRSTFATBINARY..; blob two SECONDFATBINARY.
c main -fPIC <<<'extern struct { long header; char *bundle; } one, two; extern char _end[]; static char zero[99999];
  int main(void) { printf("%.5s %.6s %d\n", one.bundle, two.bundle, ((long)one.bundle | (long)two.bundle) % 4096 + zero[99998]++); }'
last() {
  same "$(segments_of "$1" .hip_fatbin)" LOAD:R
  same "$(segments "$1" | grep ^LOAD | tail -1 | cut -d' ' -f3 | decimal)" "$(section_address "$1" .hip_fatbin)"
}
for kind in "${KINDS[@]}"; do step "$kind"; runs "FIRST SECOND 0" "$kind" main.o one.o two.o -Wl,--gc-sections; last app; done
holds "$(address app _end) <= $(section_address app .hip_fatbin)"
step "packed pointers"; runs "FIRST SECOND 0" main.o one.o two.o -Wl,-z,pack-relative-relocs
step "through -r"; ld -r one.o two.o -o both.o; runs "FIRST SECOND 0" main.o both.o; last app
for tool in strip eu-strip llvm-strip "patchelf --set-rpath /a/long/enough/path"; do
  step "$tool"; library fat main.o one.o two.o; $tool libfat.so; runs "FIRST SECOND 0" -lfat
done
step "past 4 GiB, in little memory"; grow one.o $((4 * 1024 ** 3 + 4096))
/usr/bin/time -f %M -o peak "$LD" --no-fork -shared --eh-frame-hdr main.o one.o two.o -o libfat.so || fail "link failed"
holds "$(cat peak) < 256 * 1024"; last libfat.so; runs "FIRST SECOND 0" -lfat
HELD="the fat binary follows all else, and a 4 GiB one is never held in memory"
