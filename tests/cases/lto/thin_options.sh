#!/usr/bin/env bash
# ThinLTO's cache is filled and pruned, and its jobs and full LTO's partitions are as many as asked for.
. "$(dirname "$0")/../parts/prelude.sh"
use host
for name in a b c; do echo "int $name(void) { return 1; }" | clang_c $name -O1 -fPIC -flto=thin; done
thin=(-shared a.o b.o c.o -o lib.so)
entries() { find cache -name 'llvmcache-*' | wc -l; }
step "--thinlto-cache-dir"
ld "${thin[@]}" --thinlto-cache-dir=cache; same "$(entries)" 3
step "--thinlto-cache-policy"
ld "${thin[@]}" --thinlto-cache-dir=cache --thinlto-cache-policy=prune_interval=0s:cache_size_files=1; same "$(entries)" 1
step "--thinlto-jobs"
# LLVM names the threads of its pool.
workers() { strace -f -qq -e trace=prctl -o calls "$LD" "${thin[@]}" "$@"; grep -c llvm-worker calls; }
prints 1 workers --thinlto-jobs=1; holds "$(workers --thinlto-jobs=3) > 1"
step "--lto-partitions"
for name in a b c; do echo "int $name(void) { return 1; }" | clang_c $name -O1 -fPIC -flto; done
objects() { rm -f kept*; ld -shared a.o b.o c.o --lto-obj-path=kept "$@" -o lib.so; find . -name 'kept*' | wc -l; }
prints 1 objects; prints 2 objects --lto-partitions=2; same "$(exports lib.so)" "a b c"
HELD="the cache, the jobs and the partitions followed their options"
