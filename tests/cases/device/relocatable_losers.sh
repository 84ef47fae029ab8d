#!/usr/bin/env bash
# The records of .amdgpu.info name their function by its symbol. After -r, those of a definition that lost must not
# pass for the winner's.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'FUNCTION int hook(int); KERNEL k(int *p) { p[TID] = hook(p[TID]); }' > k.hip
echo 'FUNCTION LINKAGE int hook(int v) { volatile int b[100]; b[99 - v] = v + 1; USE(v90); return b[99 - v]; }' > heavy.hip
echo 'FUNCTION LINKAGE int hook(int v) { return v + 1; }' > light.hip
figures() { echo "$(figure "$1" k vgpr_count) $(figure "$1" k private_segment_fixed_size)"; }
device info k
for pair in "heavy light" "light heavy"; do
  read -r winner loser <<<"$pair"
  device info "$winner" -DLINKAGE=; device info "$loser" -DLINKAGE='__attribute__((weak))'
  silent "$LD" -shared k.o heavy.o light.o -o direct.co
  step "the $winner definition wins, in offld's -r"
  silent "$LD" -r heavy.o light.o -o joined.o; silent "$LD" -shared k.o joined.o -o out.co
  same "$(figures out.co)" "$(figures direct.co)"
  step "the $winner definition wins, in lld's -r"
  ld.lld -r heavy.o light.o -o joined.o; silent "$LD" -shared k.o joined.o -o out.co; runs out.co k 'i + 1'
  has '^91 4..$' "$(figures out.co)"
done
HELD="the winner's figures count"
