#!/usr/bin/env bash
# A small link starts no thread or process. A large one obeys --threads, --no-fork and make's jobserver.
. "$(dirname "$0")/../parts/prelude.sh"
use tiny
bulk big 8; llvm-ar rc libbig.a big.o
TRACE=(strace -f -qq -e 'trace=clone,clone3,fork,vfork' -e signal=none -o calls)
started() { echo "threads $(grep -c CLONE_THREAD calls), processes $(grep -c SIGCHLD calls)"; }
starts() {
  local want=$1; shift; step "$*"
  "${TRACE[@]}" "$LD" start.o answer.o "$@" -o app; same "$(started)" "$want"; answers ./app
}
starts "threads 0, processes 0" --threads=4
starts "threads 3, processes 1" --threads=4 big.o
starts "threads 4, processes 1" --thread-count=5 --no-fork --fork big.o
starts "threads 0, processes 1" --threads=4 --no-threads big.o
starts "threads 0, processes 0" --threads=1 --no-fork big.o
starts "threads 4, processes 0" --threads=4 --no-fork --whole-archive -L. -lbig

printf 'all:\n\t+%s "%s" start.o answer.o big.o\n' "${TRACE[*]}" "$LD" > Makefile
step "make with a free slot"
same "$(make -s -j2 2>&1)" ""; same "$(started)" "threads $(($(nproc) > 1)), processes 1"
step "a jobserver without one"
mkfifo tokens; exec 3<> tokens
MAKEFLAGS="-j2 --jobserver-auth=fifo:$T/tokens" starts "threads 0, processes 1" big.o
step "a jobserver that is gone"
MAKEFLAGS="-j2 --jobserver-auth=77,78" "$LD" start.o answer.o big.o -o app; answers ./app
HELD="threads and the fork follow the link's size, the options and the jobserver"
