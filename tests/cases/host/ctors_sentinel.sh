#!/usr/bin/env bash
# Start files from a toolchain without .init_array bracket .ctors with -1 and 0 and walk it themselves.
# Neither marker may reach .init_array, whatever the files are named, and each constructor runs once.
. "$(dirname "$0")/../parts/prelude.sh"
use loader
cat > begin.s <<'E'
.section .ctors,"aw",@progbits
.p2align 3
.quad -1
.section .dtors,"aw",@progbits
.p2align 3
.quad -1
.section .note.GNU-stack,"",@progbits
E
cat > end.s <<'E'
.section .ctors,"aw",@progbits
.p2align 3
list_end: .quad 0
.section .dtors,"aw",@progbits
.p2align 3
.quad 0
.text
walk: push %rbx
  lea list_end(%rip), %rbx
1: sub $8, %rbx
  cmpq $-1, (%rbx)
  je 2f
  call *(%rbx)
  jmp 1b
2: pop %rbx
  ret
.section .init,"ax",@progbits
  call walk
.section .note.GNU-stack,"",@progbits
E
echo 'int count; __attribute__((constructor)) static void c(void) { count += 1; } int probe(void) { return count; }' > new.c
echo 'extern int count; __attribute__((constructor)) static void c(void) { count += 10; }' > old.c
clang -c begin.s end.s; clang -fPIC -c new.c; clang -fPIC -fno-use-init-array -c old.c
for pair in "crtbeginS.o crtendS.o" "clang_rt.crtbegin-x86_64.o clang_rt.crtend-x86_64.o"; do
  read -r b e <<<"$pair"; cp begin.o "$b"; cp end.o "$e"
  step "old start files named $b"
  "$LD" -shared "$(gcc -print-file-name=crti.o)" "$b" new.o old.o "$e" "$(gcc -print-file-name=crtn.o)" -o lib.so || fail "link failed"
  prints 11 ./load ./lib.so
done
HELD="dlopen and dlclose survive under both namings; old and new constructors each ran once"
