#!/usr/bin/env bash
# Links whose output could not work are refused, and --noinhibit-exec writes some of them anyway.
. "$(dirname "$0")/../parts/prelude.sh"
use host
script() { echo "$2" > script.ld; rejects "$1" "$LD" start.o -T script.ld -o bad; }
step "headers in a segment, with no room for them"
script 'could not allocate headers' 'PHDRS { all PT_LOAD FILEHDR PHDRS; } SECTIONS { .text : { *(.text) } :all }'
step "memory regions"
script 'no memory region specified' 'MEMORY { ram (w) : o = 0x1000, l = 4K } SECTIONS { .text : { *(.text) } }'
script 'already defined' 'MEMORY { ram : o = 0x1000, l = 4K  ram : o = 0x8000, l = 4K }'
script 'both .* load region' 'MEMORY { ram (x) : o = 0x1000, l = 4K } SECTIONS { .text : AT(0) { *(.text) } AT>ram }'
step "an object's own _GLOBAL_OFFSET_TABLE_"
clang_asm got <<<'.data; .globl _GLOBAL_OFFSET_TABLE_; _GLOBAL_OFFSET_TABLE_: .quad 0'
rejects 'cannot redefine' "$LD" start.o got.o -o bad
step "a local symbol with no definition"
clang_asm local <<<'.local absent; jmp absent'; rejects 'undefined symbol: absent' "$LD" start.o local.o -o bad
step "--wrap of a versioned name, with no wrapper"
asm versioned <<<'.globl new; .symver new, f@@V1; new: ret'; asm caller <<<'.symver old, f@V1; call old'
echo 'V1 { };' > versions; rejects 'undefined symbol: __wrap_f@V1' "$LD" -shared versioned.o caller.o --version-script=versions --wrap=f@V1 -o bad
step "a copy of a number"
asm number <<<'.globl limit; .type limit, @object; .size limit, 4; limit = 64'; ld -shared number.o -o number.so
asm user <<<'movl limit, %eax'
rejects 'cannot create a copy relocation for symbol limit' "$LD" start.o user.o number.so -o bad
warns 'cannot create a copy relocation' "$LD" start.o user.o number.so --noinhibit-exec -o forced
step "-r leaves the libraries of a pragma to the final link"
clang_c pragma <<<'#pragma comment(lib, "absent")'
ld -r pragma.o -o partial.o; rejects 'dependent library specifier: absent' "$LD" start.o partial.o -o bad
HELD="each is an error that says why"
