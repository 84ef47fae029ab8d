#!/usr/bin/env bash
# After LTO, the error about an undefined symbol names the bitcode files that use it.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
echo 'int missing(int); int user() { return missing(1); }' > user.cpp
echo 'int bystander() { return 2; }' > bystander.cpp
clang++ -flto -fPIC -c user.cpp bystander.cpp
for option in --demangle --no-demangle; do
  step "$option"
  rejects 'undefined symbol: .*missing' "$LD" -shared -z defs user.o bystander.o $option -o lib.so
  has 'referenced by the bitcode of user\.o' "$ERR"
  lacks 'bitcode of bystander' "$ERR"
done
step "a warning that is made fatal"
rejects 'bitcode of user\.o' "$LD" -shared -z defs --warn-unresolved-symbols --fatal-warnings user.o bystander.o -o lib.so
HELD="the error names the module that uses the symbol, and no other"
