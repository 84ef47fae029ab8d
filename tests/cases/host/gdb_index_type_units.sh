#!/usr/bin/env bash
# With --gdb-index and type units, gdb still knows the types.
. "$(dirname "$0")/../parts/prelude.sh"
use host
echo 'struct Point { int x, y; }; Point origin = {3, 4}; int main() { return origin.x - 3; }' > main.cpp
echo 'struct Point { int x, y; }; struct Line { Point from, to; } line;' > line.cpp
knows_types() {
  has 'Point from;' "$(gdb -nx -batch -ex 'ptype struct Line' app 2>&1)"
  has '\{x = 3, y = 4\}' "$(gdb -nx -batch -ex 'print origin' app 2>&1)"
}
FLAGS=(-g -fdebug-types-section -ggnu-pubnames -c)
for compiler in "g++ -gdwarf-4" "g++ -gdwarf-5" "clang++ -gdwarf-4" "clang++ -gdwarf-5" "g++ -gdwarf-5 -gdwarf64"; do
  step "$compiler"; $compiler "${FLAGS[@]}" main.cpp line.cpp
  silent "${GCC[@]}" main.o line.o -Wl,--gdb-index -o app; knows_types
done
step "both versions at once"; g++ -gdwarf-4 "${FLAGS[@]}" main.cpp; g++ -gdwarf-5 "${FLAGS[@]}" line.cpp
warns 'both DWARF 4 and DWARF 5' "${GCC[@]}" main.o line.o -Wl,--gdb-index -o app; knows_types
HELD="gdb prints a variable and a type, for both compilers and DWARF versions"
