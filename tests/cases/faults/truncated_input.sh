#!/usr/bin/env bash
# Inputs cut short, as a full disk or a killed compiler leaves them, give an error that names the file.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
echo 'const char pad[3000] = "x"; int f(void) { return pad[1]; }' | clang -fPIC -c -x c - -o whole.o
echo 'int f(void); int g(void) { return f(); }' | clang -fPIC -c -x c - -o user.o
llvm-ar rc whole.a whole.o; gcc -shared whole.o -o whole.so
for ext in o a so; do
  step "control: the whole .$ext"; "$LD" -shared -z defs user.o whole.$ext -o good.so || fail "link failed"
  size=$(stat -c %s whole.$ext)
  for keep in 20 63 200 $((size / 2)) $((size - 70)); do
    step ".$ext cut to $keep of $size bytes"
    head -c $keep whole.$ext > cut.$ext
    refuses timeout 5 "$LD" -shared -z defs user.o cut.$ext -o bad.so
    has "cut\\.$ext" "$ERR"; [ ! -e bad.so ] || fail "left an output"
  done
done
HELD="15 cut objects, archives and libraries are refused by name, with no crash and no output"
