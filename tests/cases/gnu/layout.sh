#!/usr/bin/env bash
# Flags and scripts with which C libraries and distributions arrange their sections.
. "$(dirname "$0")/../parts/prelude.sh"
use gnu
c a -fcommon -fdata-sections <<<'char zebra = 1; _Alignas(64) char wide = 2; char ant = 3; char tiny; _Alignas(32) char big;
  int main(void) { printf("%d\n", zebra + wide + ant + tiny + big); }'
step "--sort-section"
runs 6 a.o -Wl,--sort-section,alignment; prints 'wide zebra ant' order app 'zebra|wide|ant'
runs 6 a.o -Wl,--sort-section,name; prints 'ant wide zebra' order app 'zebra|wide|ant'
step "--sort-common"
runs 6 a.o -Wl,--sort-common; prints 'big tiny' order app 'tiny|big'
runs 6 a.o -Wl,--sort-common=ascending; prints 'tiny big' order app 'tiny|big'

step "-r -d"; ld -r a.o -o left.o; has ' C big' "$(nm left.o)"
ld -r -d -E a.o -o whole.o; has ' B big' "$(nm whole.o)"; runs 6 whole.o; holds "$(address app big) % 32 == 0"
echo FORCE_COMMON_ALLOCATION > common.ld; ld -r a.o common.ld -o whole.o; has ' B big' "$(nm whole.o)"

step "a read-only note from a script"
echo 'SECTIONS { .note.package (READONLY) : ALIGN(4) { LONG(4) LONG(4) LONG(0xcafe1a7e) ASCIZ "FDO" ASCIZ "{ }" } }
  INSERT AFTER .note.gnu.build-id;' > note.ld
runs 6 a.o -Wl,-T,note.ld; has 'FDO' "$(notes app)"; lacks '^.note.package .* WA ' "$(sections app)"

step "a script that names dynamic relocations by the section that they patch"
c pointer -fPIC <<<'static int seven = 7; int *pointer = &seven; int get(void) { return *pointer; }'
c user <<<'int get(void); int main(void) { printf("%d\n", get()); }'
for rest in '' '/DISCARD/ : { *(*) }'; do
  echo "SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text) } .dynsym : { *(.dynsym) } .dynstr : { *(.dynstr) }
    .gnu.hash : { *(.gnu.hash) } .rela : { *(.rela.data .rela.data.*) *(.rela.got) } . = ALIGN(4096);
    .dynamic : { *(.dynamic) } .data : { *(.data .data.* .got .got.plt) } $rest }" > image.ld
  ld -shared -z noexecstack -z norelro --hash-style=gnu -T image.ld pointer.o -o libpointer.so
  has '^.rela RELA' "$(sections libpointer.so)"; runs 7 user.o -lpointer
done
step "without DATA_SEGMENT_RELRO_END, variables may lie between .dynamic and .got"
sed 's/ .got .got.plt) }/) } .got : { *(.got .got.plt) }/' image.ld > apart.ld
ld -shared -z noexecstack -z relro --hash-style=gnu -T apart.ld pointer.o -o libpointer.so
lacks GNU_RELRO "$(readelf -l libpointer.so)"; runs 7 user.o -lpointer
step "code that shares its page with what follows can still run"
for separation in noseparate-code separate-code; do
  ld -shared -z noexecstack -z norelro -z $separation --hash-style=gnu -T image.ld pointer.o -o libpointer.so
  runs 7 user.o -lpointer
done

cxx main -fPIC <<<'thread_local int t = 1; struct S { S() { t++; } } s; int main() { try { throw t; } catch (int v) { printf("%d\n", v); } }'
printed_script() { "$LD" --verbose "$@" | sed '1,/^=====/d; /^=====/,$d' > default.ld; has SEARCH_DIR "$(cat default.ld)"; }
step "the script that --verbose prints, for a program"; printed_script; runs 2 -no-pie main.o -lstdc++ -T default.ld
runs 6 -static a.o -T default.ld
step "for a PIE"; printed_script -pie; runs 2 main.o -lstdc++ -T default.ld -Wl,--gc-sections,-z,relro,-z,now
step "for a library"; printed_script -shared; library main main.o -lstdc++ -T default.ld; runs 2 -lmain
has GNU_RELRO "$(readelf -l libmain.so)"
HELD="sections and common symbols stand where GNU ld puts them"
