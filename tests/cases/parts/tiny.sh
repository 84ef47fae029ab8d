# start.o is a whole program that exits with the status that answer() of answer.o returns: 42.
cat > start.s <<'S'
.globl _start
_start: call answer
  mov %eax, %edi
  mov $60, %eax
  syscall
S
echo 'int answer(void) { return 42; } int spare(void) { return 1; }' > answer.c
clang -c start.s; clang -O1 -fPIC -ffunction-sections -c answer.c
answers() { local status=0; "$@" || status=$?; same "$status" 42; }
# bulk NAME MEGABYTES: NAME.o with that much data, for a link that is large enough for threads and a fork.
bulk() { printf '.data\n.fill %d, 1, 7\n' $(($2 << 20)) | clang -c -x assembler - -o "$1.o"; }
