#!/usr/bin/env bash
# --gdb-index gives gdb an index that leads to the right unit.
. "$(dirname "$0")/../parts/prelude.sh"
use host
printf 'namespace n { struct Shape { int side; };\nint area(Shape s) { return s.side; } }\nstatic int counter;\nint dead() { return counter; }\n' > unit.cpp
echo 'namespace n { struct Shape { int side; }; int area(Shape); } int main() { return n::area({0}); }' > main.cpp
for flags in "g++ -gdwarf-4" "g++ -gdwarf-5 -gz" "clang++ -gdwarf-5" "g++ -gdwarf-4 -gsplit-dwarf"; do
  step "$flags"; $flags -ggnu-pubnames -ffunction-sections -c main.cpp unit.cpp; runs "" main.o unit.o -Wl,--gdb-index,--gc-sections
  lacks gnu_pub "$(sections app)"; index=$(readelf --debug-dump=gdb_index app)
  has 'n::area: 1 \[global, function\]' "$index"; has 'main: 0 ' "$index"; has "^0*$(printf %x "$(address app main)") [0-9a-f]+ 0" "$index"
  lacks '^0{16} ' "$index"
done
step "gdb"; g++ -g -ggnu-pubnames -c main.cpp unit.cpp; runs "" main.o unit.o -Wl,--gdb-index,--compress-debug-sections=zlib
has 'Line 2 of "unit.cpp"' "$(gdb -nx -batch -ex 'info line n::area' app 2>&1)"
step "nothing to index"; ld start.o --gdb-index -o out; lacks gdb_index "$(sections out)"
HELD="names and address ranges are indexed for both compilers"
