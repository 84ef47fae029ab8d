#!/usr/bin/env bash
# Compressed bundles are reused by content, and a cached link equals a cold one.
. "$(dirname "$0")/../parts/prelude.sh"
use bundles
code_object gfx90a a.co -g; "$LD" bundle a.co -o a; embed a a.o
compress() { "$LD" -shared a.o --offload-compress "$@"; }
entries() { find cache -type f -printf '%i\n' | sort; }
compress -o cold.so
step "filling the cache"; compress --offload-cache-dir=cache -o first.so; cmp first.so cold.so
before=$(entries); same "$(entries | wc -l)" 1
step "a hit"; touch -d 2001-01-01 cache/*/*; compress --offload-cache-dir=cache -o second.so; cmp second.so cold.so
same "$(entries)" "$before"; same "$(find cache -type f -mtime +1)" ""
step "every setting is in the key"
for flag in --offload-compression-level=19 --offload-bundle-version=3 --offload-strip-debug; do
  compress $flag -o cold.so; compress $flag --offload-cache-dir=cache -o cached.so; cmp cached.so cold.so
done
same "$(entries | wc -l)" 4
HELD="the cache is hit for equal settings only"
