# Short words for host links. Sources come from stdin, and NAME.o is the result.
use refuses
c() { gcc -w -include stdio.h -c -x c - -o "$1.o" "${@:2}"; }
cxx() { g++ -w -include stdio.h -c -x c++ - -o "$1.o" "${@:2}"; }
clang_c() { clang -w -include stdio.h -c -x c - -o "$1.o" "${@:2}"; }
asm() { as --noexecstack -o "$1.o" "${@:2}"; }
clang_asm() { clang -c -Wa,--noexecstack -x assembler - -o "$1.o" "${@:2}"; }
# start.o: an entry point that exits with 0, for links without a C library.
asm start <<<'.globl _start; _start: mov $60, %eax; xor %edi, %edi; syscall'

# gcc finds the linker by -B, as lld, and libraries in the scratch folder at link time and at run time.
mkdir .driver; ln -s "$LD" .driver/ld.lld
GCC=(gcc -B "$T/.driver" -fuse-ld=lld -L"$T" -Wl,--no-as-needed)
export LD_LIBRARY_PATH=$T
KINDS=(-no-pie -pie -static -static-pie)
ld() { "$LD" "$@" || fail "link failed: $*"; }
glink() { "${GCC[@]}" "$@" || fail "link failed: $*"; }
library() { glink -shared -o "lib$1.so" "${@:2}"; }
# runs WANT ARGUMENT...: links ./app, which must print WANT.
runs() { rm -f app; glink "${@:2}" -o app; prints "$1" ./app; }
holds() { (($1)) || fail "not so: $1"; }

# One line for each item, in columns that single spaces separate.
squeeze() { sed -E 's/^ +//; s/ +/ /g; s/ $//'; }
header() { readelf -hW "$1" | squeeze; }
dynamic() { readelf -dW "$1" | squeeze; }
notes() { readelf -nW "$1" | squeeze; }
relocations() { readelf -rW "$1" | squeeze; }
# VALUE SIZE TYPE BINDING VISIBILITY SECTION NAME
symbol_rows() { sed -nE 's/^ *[0-9]+: //p' | squeeze; }
symbols() { readelf -sW "$1" | sed -n "/'.symtab'/,\$p" | symbol_rows; }
dynamic_symbols() { readelf --dyn-syms -W "$1" | symbol_rows; }
# NAME TYPE ADDRESS OFFSET SIZE ENTRY_SIZE [FLAGS] LINK INFO ALIGNMENT
sections() { readelf -SW "$1" | sed -nE 's/^ *\[ *[1-9][0-9]*\] //p' | squeeze; }
# TYPE OFFSET ADDRESS LOAD_ADDRESS FILE_SIZE MEMORY_SIZE RIGHTS ALIGNMENT
segments() { readelf -lW "$1" | grep -E '^  [A-Z].* 0x' | squeeze | sed 's/ R E / RE /'; }
exports() { nm -D --defined-only "$1" | awk '$2 != "A" { print $3 }' | sort | xargs; }
needed() { dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | xargs; }
code() { objdump -d --no-show-raw-insn --disassemble="$2" "$1" | sed -n "/<$2>:/,\$p" | tr '\t' ' ' | squeeze; }

# Numbers come in decimal. What is not there gives words of its own, so that two absent things never compare equal.
decimal() { local hex; while read -r hex; do echo $((16#${hex#0x})); done; }
number_of() { decimal | grep . || echo "no $2 in $1"; }
address() { symbols "$1" | awk -v name="$2" '$7 == name && !seen++ { print $1 }' | number_of "$@"; }
section_column() { sections "$1" | awk -v name="$2" -v column="$3" '$1 == name && !seen++ { print $column }' | number_of "$@"; }
section_address() { section_column "$1" "$2" 3; }
section_size() { section_column "$1" "$2" 5; }
entry() { header "$1" | sed -n 's/^Entry point address: //p' | decimal; }
bytes() { tail -c +$(($(section_column "$1" "$2" 4) + 1)) "$1" | dd bs=1M iflag=count_bytes,fullblock count="$(section_size "$1" "$2")" status=none || true; }
words() { bytes "$1" "$2" | od -An -v -tx8 | sed -E 's/ 0+([0-9a-f])/ \1/g' | xargs; }
# section_of FILE SYMBOL; segments_of FILE SECTION gives, say, "LOAD:RW GNU_RELRO:R".
section_of() { objdump -t "$1" | awk -v name="$2" '$NF == name { sub(/\t.*/, ""); print $NF }'; }
segments_of() {
  paste <(segments "$1" | awk '{ print $1 ":" $7 }') <(readelf -lW "$1" | grep -E '^   [0-9]{2,} ') |
    awk -v name="$2" '{ for (i = 3; i <= NF; i++) if ($i == name) print $1 }' | xargs
}
# order FILE PATTERN: the symbols that match, by address.
order() { nm -n "$1" | awk '{ print $3 }' | grep -E "^($2)\$" | xargs; }
section_order() { sections "$1" | cut -d' ' -f1 | grep -E "^($2)\$" | xargs; }
