#!/usr/bin/env bash
# Debug sections: relocated, compressed either way, indexed, or stripped.
. "$(dirname "$0")/../parts/prelude.sh"
use host
for n in 1 2; do
  printf 'struct shape%s { int side; };\nint area%s(int side) {\n  struct shape%s s = {side};\n  return s.side * side;\n}\n' $n $n $n > unit$n.c
done
echo 'int area1(int), area2(int); int main(void) { return area1(2) - area2(2); }' > main.c
line() { same "$(llvm-addr2line -e app "$(printf %x "$(address app area2)")" | sed 's|.*/||')" unit2.c:2; }
build() { "$1" "${@:2}" -ffunction-sections -c main.c unit1.c unit2.c; }
OBJECTS=(main.o unit1.o unit2.o)
for flags in -gdwarf-4 -gdwarf-5 "-g -gdwarf64" -g3 "-g -gz=zlib"; do
  # shellcheck disable=SC2086
  build gcc $flags; step "$flags"; runs "" "${OBJECTS[@]}" -Wl,--gc-sections; line; silent sh -c 'readelf -w app > /dev/null'
done
lacks '^\.debug.* [A-Z]*C' "$(sections app)"; same "$(strings app | grep -cx side)" 1
step "zstd in"; build clang -g -gz=zstd; runs "" "${OBJECTS[@]}"; line; llvm-dwarfdump --verify --quiet app
build gcc -g3; runs "" "${OBJECTS[@]}"; bytes app .debug_str > plain
for format in zlib zstd; do
  step "$format out"; runs "" "${OBJECTS[@]}" -Wl,--compress-debug-sections=$format; line
  has "${format^^}" "$(readelf -tW app)"; llvm-objcopy --decompress-debug-sections app; bytes app .debug_str | cmp - plain
done
step "--compress-sections"; runs "" "${OBJECTS[@]}" '-Wl,--compress-sections=.debug_*=zstd:9,--compress-sections=.debug_str=none'
has '^\.debug_macro .* C ' "$(sections app)"; lacks '^\.debug_str .*C ' "$(sections app)"
rejects SHF_ALLOC "$LD" start.o --compress-sections=.text=zlib
step "-S"; runs "" "${OBJECTS[@]}" -Wl,-S; lacks debug "$(sections app)"; has ' main$' "$(symbols app)"
step "-s"; runs "" "${OBJECTS[@]}" -s; lacks 'debug|symtab|^\.strtab' "$(sections app)"
step "split DWARF"; build clang -g -gsplit-dwarf=single; runs "" "${OBJECTS[@]}"; lacks '\.dwo' "$(sections app)"
step "damaged compressed input"; build gcc -g3 -gz=zlib
printf 'garbage!' | dd of=unit1.o bs=1 seek=$(($(section_column unit1.o .debug_str 4) + 30)) conv=notrunc status=none
rejects 'unit1.o:\(.debug_str\)' "${GCC[@]}" "${OBJECTS[@]}"
HELD="line numbers survive every DWARF version and compression format"
