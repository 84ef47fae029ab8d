#!/usr/bin/env bash
# A sample profile reaches the optimizer, and the --opt-remarks options choose which records it writes, and how.
. "$(dirname "$0")/../parts/prelude.sh"
use host offload
compiler_only amd clang
echo 'int g(int); int f(int n) { return g(n) + 1; }' > a.c; echo 'int g(int n) { return n * 3; }' > b.c
printf 'f:5000:1000\n 0: 1000\n' > samples
echo 'unrelated:1:1' > other_samples
clang -O1 -fPIC -flto -gline-tables-only -fprofile-sample-use=other_samples -c a.c b.c
records() {
  rm -f records
  ld "$route" -shared -Bsymbolic a.o b.o --opt-remarks-filename=records "$@" -o lib.so
  tr -d '\0' < records
}
for route in --no-fork --llvm-dir=amd; do
  step "$route: records without other options"
  plain=$(records); has '^Pass: +inline' "$plain"; has '^Pass: +asm-printer' "$plain"; lacks '^Hotness|^RMRK' "$plain"
  step "$route --opt-remarks-passes"
  inlining=$(records --opt-remarks-passes=inline); has '^Pass: +inline' "$inlining"; lacks asm-printer "$inlining"
  step "$route --opt-remarks-format"
  has '^RMRK' "$(records --opt-remarks-format=bitstream)"
  step "$route --lto-sample-profile and --opt-remarks-with-hotness"
  has '^Hotness: +100[01]' "$(records --lto-sample-profile=samples --opt-remarks-with-hotness)"
  lacks '^Hotness' "$(records --lto-sample-profile=samples)"
  lacks '^Hotness: +100[01]' "$(records --opt-remarks-with-hotness)"
  step "$route --opt-remarks-hotness-threshold"
  lacks '^Hotness' "$(records --lto-sample-profile=samples --opt-remarks-with-hotness --opt-remarks-hotness-threshold=9999)"
done
HELD="the records had the profile's counts, in the format and from the passes that were asked for"
