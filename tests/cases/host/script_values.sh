#!/usr/bin/env bash
# What a script's expressions can see, and what its commands do to the inputs.
. "$(dirname "$0")/../parts/prelude.sh"
use host
script() { step "$1"; printf '%s\n' "${@:2}" > s.ld; }
script "__ehdr_start" 'ident = __ehdr_start + 4;'
ld start.o s.ld -o out; holds "$(address out ident) == 0x200004"
echo 'SECTIONS { . = 0x500000 + SIZEOF_HEADERS; .text : { *(.text) } }' >> s.ld; ld start.o -T s.ld -o out; holds "$(address out ident) == 0x500004"
script "SIZEOF inside its section" 'SECTIONS { .text : { *(.text) } .head : { LONG(1) so_far = ABSOLUTE(SIZEOF(.head)); LONG(2) } all = SIZEOF(.head); }'
ld start.o -T s.ld -o out; same "$(address out so_far) $(address out all)" "4 8"
script "SIZEOF_HEADERS without headers" 'SECTIONS { . = 0x7c00 + SIZEOF_HEADERS; .text : { QUAD(.) *(.text) } /DISCARD/ : { *(.note*) } }'
ld --oformat binary start.o -T s.ld -o out; has '^ 0+7c00$' "$(od -An -N8 -tx8 out)"
script "an alignment that is no power of 2" 'SECTIONS { . = 0x10001; . = ALIGN(1000); .text : { *(.text) } }'
rejects 'power of 2' "$LD" start.o -T s.ld -o out
script "a fill pattern starts afresh in each gap" 'SECTIONS { .rom : { *(.rom.*) } =0xa1b2c3d4 }'
asm rom <<<'.section .rom.a,"a"; .byte 0; .section .rom.b,"a"; .balign 8; .quad 0'
ld start.o rom.o -T s.ld -o out; same "$(words out .rom)" "c3b2a1d4c3b2a100 0"
script "and runs on through a long one" 'SECTIONS { .rom : { *(.rom.a) . += 0x200000; } =0xa1b2c3d4 }'
ld start.o rom.o -T s.ld -o out; same "$(bytes out .rom | od -An -v -j1 -w4 -tx4 | uniq | xargs)" d4c3b2a1
script "numbers as flags and types" 'SECTIONS { .code : { INPUT_SECTION_FLAGS(0x4) *(.text .rom.*) } .meta (TYPE=7) : { LONG(0) LONG(0) LONG(0) } }'
ld start.o rom.o -T s.ld -o out; same "$(section_of out _start) $(section_order out .rom.a)" ".code .rom.a"; has '^\.meta NOTE' "$(sections out)"
script "a copied variable" 'verbosity = level;'
c level <<<'int level = 3;'; library level level.o
c main -fno-pic <<<'extern int level, verbosity; int main(void) { printf("%d %d\n", level, verbosity); }'; runs "3 3" -no-pie main.o s.ld -llevel
step "a wrapped symbol"; c wrapped <<<'void other(void); void __wrap_hook(void) { puts("wrapper"); } int main(void) { other(); }'
runs wrapper wrapped.o -Wl,--wrap=hook,--defsym=other=hook

script "TARGET" 'TARGET(binary) INPUT(logo) TARGET(elf64-x86-64)'; printf 'not an object' > logo
ld -T s.ld start.o -o out; same "$(address out _binary_logo_size)" 13
mkdir -p root/lib; cp start.o root/lib; echo 'INPUT(/lib/start.o)' > root/lib/group.ld
script "an included script below the sysroot" "INCLUDE $T/root/lib/group.ld"; ld --sysroot="$T/root" s.ld -o out; ./out
step "the last default script"; echo 'first = 1;' > one.ld; echo 'second = 2;' > two.ld
ld -dT one.ld -dT two.ld start.o -o out; same "$(order out 'first|second')" second

asm crossing <<<'.section .one,"ax"; one: call two; .section .two,"ax"; .globl two; two: ret'
ban() { script "$1" "$1" 'SECTIONS { .text : { *(.text) } .one : { *(.one) } .two : { *(.two) } }'; }
for command in 'NOCROSSREFS(.two .one)' 'NOCROSSREFS_TO(.two .text .one)'; do
  ban "$command"; rejects "prohibited cross reference from '.one' to .*'two' in '.two'" "$LD" start.o crossing.o -T s.ld -o out
done
for command in 'NOCROSSREFS(.text .one)' 'NOCROSSREFS_TO(.one .two)'; do ban "$command"; silent "$LD" start.o crossing.o -T s.ld -o out; done

script "--noinhibit-exec" 'SECTIONS { .text 0x1000 : { *(.text) } .rom 0x1000 : { *(.rom.*) } } ASSERT(0, "too large")'
echo '{ global: absent; };' > map; rm out
warns 'too large' "$LD" start.o rom.o -T s.ld --version-script map --noinhibit-exec -o out
has 'warning: .*overlaps' "$ERR"; has 'warning: .*absent' "$ERR"; same "$(address out _start)" 4096
HELD="expressions and commands mean what they do in lld"
