#!/usr/bin/env bash
# Sections that cannot be linked as they are, and sections that must not survive.
. "$(dirname "$0")/../parts/prelude.sh"
use host
step "thread-local and plain data of one name"; asm thread <<<'.section state,"awT"; .long 1'; asm plain <<<'.section state,"aw"; .long 2'
rejects 'incompatible section flags for state' "$LD" start.o thread.o plain.o -o out
step "a reference into an excluded section"; asm excluded <<<'call helper; .section .scratch,"axe"; .globl helper; helper: ret'
rejects 'discarded section: helper' "$LD" start.o excluded.o -o out
step "a CIE of an unknown version"
asm cie <<<'f: ret; .section .eh_frame,"a",@unwind; .long 12, 0; .byte 9, 0, 1, 0x78, 16, 0, 0, 0; .long 20, 20; .quad f, 1'
rejects 'corrupted .eh_frame' "$LD" --eh-frame-hdr start.o cie.o -o out
step "a loadable partition"; clang_c feature -fPIC -fsymbol-partition=extra.so <<<'int feature(void) { return 1; }'
rejects 'feature.o: loadable partitions' "$LD" -shared feature.o -o out
step "-z nosectionheader"; asm private <<<'.section .buildinfo; .asciz "private-build-path"'
ld -z nosectionheader start.o private.o -o out; ./out; lacks private-build-path "$(strings -a out)"
step "the markers of .ctors"; asm crtbegin <<<'.section .ctors,"aw"; .quad -1'; asm crtend <<<'.section .ctors,"aw"; .quad 0'
asm list <<<'.section .ctors.00200,"aw"; .quad 2; .section .ctors.00100,"aw"; .quad 1; .section .ctors,"aw"; .quad 9'
ld crtbegin.o start.o list.o crtend.o -o out; same "$(words out .ctors)" "ffffffffffffffff 9 1 2 0"
step "-r and the range of a dropped function"
for name in a b; do
  printf '%s\n' 'inline __attribute__((noinline)) int both(int x) { return x * 3; }' \
    "int early_$name(int x) { return both(x) + 1; }" "int late_$name(int x) { return x + 2; }" > $name.cc
  clang -O1 -gdwarf-4 -ffunction-sections -c $name.cc
done
ld -r a.o b.o -o both.o; ld -shared both.o -o out; has 'b.cc:3' "$(llvm-addr2line -e out "$(printf %x "$(address out _Z6late_bi)")")"
step "-r of fat LTO objects"
for name in one two; do clang_c $name -O2 -flto -ffat-lto-objects <<<"int $name(void) { return 2; }"; done
ld -r one.o two.o -o both.o; c main <<<'int one(void), two(void); int main(void) { printf("%d\n", one() + two()); }'
runs 4 main.o both.o -Wl,--fat-lto-objects
step "-z keep-data-section-prefix"; asm heat <<<'.section .data.hot.a,"aw"; a: .byte 1; .section .data.b,"aw"; b: .byte 1; .section .data.rel.ro.unlikely.c,"aw"; .byte 1'
ld -z keep-data-section-prefix start.o heat.o -o out; same "$(section_of out a) $(section_of out b)" ".data.hot .data"
has GNU_RELRO "$(segments_of out .data.rel.ro.unlikely)"
HELD="bad sections are refused, and dropped ones leave nothing misleading"
