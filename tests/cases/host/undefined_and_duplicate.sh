#!/usr/bin/env bash
# The two commonest errors: what they say, and the options that soften them.
. "$(dirname "$0")/../parts/prelude.sh"
use host
cat > user.cpp <<'E'
namespace n { int missing(int); }
extern int absent_datum;
int *pointer = &absent_datum;
int user() {
  return n::missing(1);
}
E
g++ -g -fPIC -c user.cpp; ar rc libuser.a user.o; LINK=("$LD" start.o -u _Z4userv libuser.a -o out)
step "where it is used"; rejects 'error: undefined symbol: n::missing\(int\)' "${LINK[@]}"
has '>>> referenced by user.cpp:5' "$ERR"; has 'user.o:\(user\(\)\) in archive libuser.a' "$ERR"; has 'user.o:\(pointer\)' "$ERR"
[ ! -e out ] || fail "left an output"
step "--no-demangle"; rejects 'undefined symbol: _ZN1n7missingEi' "${LINK[@]}" --no-demangle
step "softer"; warns 'undefined symbol' "${LINK[@]}" --warn-unresolved-symbols; warns 'undefined symbol' "${LINK[@]}" --noinhibit-exec
silent "${LINK[@]}" --unresolved-symbols=ignore-all; silent "${LINK[@]}" --unresolved-symbols=ignore-in-object-files
silent "${LINK[@]}" -z undefs; silent "${LINK[@]}" --warn-unresolved-symbols --no-warnings
rejects undefined "${LINK[@]}" --warn-unresolved-symbols --fatal-warnings
step "libraries"; silent "$LD" -shared user.o -o out
for option in --no-undefined -zdefs --unresolved-symbols=report-all; do rejects undefined "$LD" -shared user.o $option; done
step "dead code may refer to anything"; silent "$LD" start.o user.o --gc-sections -o out
step "an unused declaration is no error"; asm declares <<<'.globl never_used'; silent "$LD" start.o declares.o -o out
step "many references"; asm many <<<'.rept 9; call f; .endr'; rejects 'referenced 6 more times' "$LD" start.o many.o; has 'many.o:\(.text\+0x1\)' "$ERR"
step "--error-limit"; asm many <<<'call a; call b; call c'; rejects 'too many errors' "$LD" start.o many.o --error-limit=2; lacks 'symbol: c' "$ERR"

hint() { step "hint for $1"; asm wants <<<"call $1"; asm offers <<<".globl $2; $2: ret"; rejects "$3" "$LD" start.o wants.o offers.o; }
hint conut count 'did you mean: count'; has 'defined in: offers.o' "$ERR"; hint coun count 'did you mean: count'
hint COUNT count 'did you mean: count'; hint _Z5counti count 'did you mean: extern "C" count'
hint count _Z5counti 'did you mean to declare count\(int\) as extern "C"'; hint _ZTV1A unrelated 'key function'

printf 'int datum = 1;\nint twice(void) { return N; }\n' > twice.c; for n in 1 2; do gcc -g -DN=$n -c twice.c -o twice$n.o; done
step "duplicates"; rejects 'error: duplicate symbol: twice' "$LD" start.o twice1.o twice2.o
has '>>> defined at twice.c:2' "$ERR"; has 'twice1.o:\(twice\)' "$ERR"; has 'twice2.o:' "$ERR"; has 'duplicate symbol: datum' "$ERR"
rejects duplicate "$LD" start.o twice1.o twice2.o --gc-sections
c main <<<'int main(void) { printf("%d\n", twice()); }'
runs 2 main.o twice2.o twice1.o -Wl,--allow-multiple-definition; runs 1 main.o twice1.o twice2.o -Wl,-z,muldefs
step "equal absolute values are no duplicates"; asm number <<<'.globl n; n = 5'; silent "$LD" start.o number.o number.o -o out
step "no entry point"; warns 'cannot find entry symbol _start' "$LD" twice1.o -o out
HELD="errors name the symbol, file, member, function and line, and suggest near matches"
