#!/usr/bin/env bash
# Threads that would wait for another's pwrite map the output, and shared blocks are not written. The bytes are the same.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
head -c 20000000 /dev/urandom > payload
as --noexecstack -o fat.o <<<'.section .hip_fatbin,"a"; .p2align 12; .incbin "payload"'
inputs=(start.o answer.o fat.o --build-id --no-fork)
"$LD" "${inputs[@]}" --threads=1 -o alone
traced() { strace -f -qq -o trace -e trace=pwrite64,madvise,ioctl "${@:2}" "$LD" "${inputs[@]}" --threads=4 "$1" -o app; }
slow=(-e inject=pwrite64:delay_enter=200000)
step "a slow pwrite"; traced --mmap-output-file "${slow[@]}"; cmp alone app; answers ./app; has POPULATE_WRITE "$(< trace)"
slow=(-e inject=pwrite64:delay_enter=20000)
step "--no-mmap-output-file"; traced --no-mmap-output-file "${slow[@]}"; cmp alone app; lacks POPULATE_WRITE "$(< trace)"
step "pages that cannot be had"; traced --mmap-output-file "${slow[@]}" -e inject=madvise:error=EFAULT; cmp alone app
step "a full disk"
traced --mmap-output-file -e inject=madvise:error=EFAULT -e inject=pwrite64:error=ENOSPC 2> errors && fail "reported success"
has 'No space left' "$(< errors)"; cmp alone app
# Sharing takes XFS or btrfs. If the request only seems to succeed, what was left to it stays zero.
step "shared blocks"; traced --mmap-output-file -e inject=ioctl:retval=0; has CLONE_?RANGE "$(< trace)"
build_id() { readelf -n "$1" | grep 'Build ID'; }
same "$(build_id app)" "$(build_id alone)"; same "$(stat -c %s app)" "$(stat -c %s alone)"
[ "$(tr -d '\0' < app | wc -c)" -lt 20000 ] || fail "the payload was written"
HELD="each way into the file gives the same bytes and the same build id"
