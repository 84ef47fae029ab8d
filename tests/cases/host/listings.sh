#!/usr/bin/env bash
# The options that explain a link.
. "$(dirname "$0")/../parts/prelude.sh"
use host
asm main <<<'.globl _start; _start: call f; call shared@PLT'; asm f <<<'.globl f; f: call g; .data; .globl datum; datum: .quad 0'
asm g <<<'.globl g; g: ret'; asm spare <<<'.globl spare; spare: ret'; asm shared <<<'.globl shared; shared: ret'
ar rc lib.a f.o g.o spare.o; ld -shared shared.o -o shared.so; INPUTS=(main.o lib.a shared.so -o out)
step "-Map"; ld "${INPUTS[@]}" -Map=map; map=$(squeeze < map); at=$(printf %x "$(address out g)")
has '^VMA LMA Size Align Out In Symbol$' "$map"; has "^$at $at 1 1 lib.a\\(g.o\\):\\(.text\\)\$" "$map"; has "^$at $at 0 1 g\$" "$map"; has ' \.data$' "$map"
same "$(ld "${INPUTS[@]}" -M)" "$(cat map)"
step "--cref"; has 'g lib.a\(g.o\) lib.a\(f.o\)' "$(ld "${INPUTS[@]}" --cref | xargs)"
step "--why-extract"; ld "${INPUTS[@]}" -u spare --why-extract=why
same "$(sort why | xargs)" "<internal> lib.a(spare.o) spare lib.a(f.o) lib.a(g.o) g main.o lib.a(f.o) f reference extracted symbol"
step "--print-archive-stats"; same "$(ld "${INPUTS[@]}" --print-archive-stats=- | xargs)" "members extracted archive 3 2 lib.a"
step "--trace"; same "$(ld "${INPUTS[@]}" -t | xargs)" "main.o lib.a(f.o) lib.a(g.o) shared.so"
step "--trace-symbol"; trace=$(ld "${INPUTS[@]}" -y f --trace-symbol=shared -y spare)
has '^main.o: reference to f$' "$trace"; has '^lib.a\(f.o\): definition of f$' "$trace"; has '^shared.so: shared definition of shared$' "$trace"
has '^lib.a\(spare.o\): lazy definition of spare$' "$trace"
step "--dependency-file"; echo 'INPUT(lib.a)' > input.ld; ld main.o input.ld shared.so -o out --dependency-file=deps
for file in main.o input.ld lib.a shared.so; do has "^$file:\$" "$(cat deps)"; done
HELD="maps and traces name what was loaded, and why"
