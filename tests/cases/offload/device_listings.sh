#!/usr/bin/env bash
# The listings of device links are written in every flow. They know the bitcode, and no target hides another's.
. "$(dirname "$0")/../parts/prelude.sh"
use hip rdc offload
"$LD" shims shims > /dev/null
listings=(-Map=map --cref --why-extract=why --print-archive-stats=stats --trace-symbol=_Z5scalei -t)
# part FILE TARGET: what the file has under that target's heading.
part() { awk -v heading="Device code for $2:" '/^Device code for/ { is_in = $0 == heading } is_in' "$1"; }
has_listings() {
  for target in "${ARCHS[@]}"; do
    has '\.text.*kmain' "$(part map "$target")"; has '^kmain\.kd' "$(part map "$target")"
    has '^reference' "$(part why "$target")"; has '^members' "$(part stats "$target")"
    has 'main.*: reference to _Z5scalei' "$(part printed "$target")"
    has 'dev.*: definition of _Z5scalei' "$(part printed "$target")"; has 'lto\.o$' "$(part printed "$target")"
  done
  rm map why stats
}
for driver in --offload-new-driver --no-offload-new-driver; do
  step "-Xoffload-linker, with $driver"
  hipc -fgpu-rdc $driver dev.hip main.hip; passed=()
  for option in "${listings[@]}"; do passed+=(-Xoffload-linker "$option"); done
  clang++ -B shims --hip-link -fgpu-rdc $driver -no-hip-rt "${GPU[@]:1}" -shared main.o dev.o "${passed[@]}" -o lib.so > printed
  has_listings
done
step "named alone"
"$LD" -shared main.o dev.o "${listings[@]/#/--offload-linker-arg=}" --offload-linker-arg=--dependency-file=rule -o lib.so > printed
has_listings; has '^lib\.so:' "$(cat rule)"; has '^ dev\.o' "$(cat rule)"
step "one target's map has no heading"
"$LD" -shared main.o dev.o --offload-arch=gfx90a --offload-linker-arg=-Map=map -o lib.so; has '^ +VMA' "$(head -n 1 map)"
step "a link that fails still traces its symbols"
refuses "$LD" -shared main.o --offload-linker-arg=--trace-symbol=_Z5scalei -o lib.so; has 'main\.o: reference to _Z5scalei' "$ERR"

step "a device link of its own, with a member that is bitcode"
one_target; hipc "${OLD[@]}" --cuda-device-only --no-gpu-bundle-output dev.hip -o dev.bc; llvm-ar rc libdev.a dev.bc
hipc "${OLD[@]}" --cuda-device-only --no-gpu-bundle-output main.hip -o main.bc
"$LD" -shared main.bc libdev.a "${listings[@]}" -o k.co > printed
has $'^main.bc\tlibdev.a\\(dev.bc\\)\tscale' "$(cat why)"; has $'^1\t1\tlibdev.a' "$(cat stats)"
has '^libdev.a\(dev.bc\): definition of _Z5scalei' "$(cat printed)"; has '^main\.bc$' "$(cat printed)"
step "the same for the host's bitcode"
echo 'int g(void); int f(void) { return g(); }' > f.c; echo '__attribute__((visibility("hidden"))) int g(void) { return 4; }' > g.c
clang -O1 -fPIC -flto -c f.c g.c; prints $'f.o: reference to g\ng.o: definition of g' "$LD" -shared f.o g.o -y g -o lib.so
HELD="maps, traces and statistics were written for every target"
