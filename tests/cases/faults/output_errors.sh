#!/usr/bin/env bash
# An output that cannot be written gives an error that names it, and leaves the old one and nothing else.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
bulk big 8
LINK=("$LD" start.o answer.o big.o)
mkdir -p is_a_dir/x limited full locked; touch is_a_file
for out in no_such_dir/out is_a_file/out is_a_dir "$(printf 'n%.0s' {1..300})"; do
  step "output path ${out:0:20}"; refuses "${LINK[@]}" -o "$out"; has "cannot open output file $out" "$ERR"
done

step "a file size limit"
echo old > limited/out
refuses bash -c 'ulimit -f 1000; exec "$@" -o limited/out' - "${LINK[@]}"
has 'limited/out.*File too large' "$ERR"; same "$(ls -A limited; cat limited/out)" $'out\nold'

step "a listing that cannot be written"
refuses "${LINK[@]}" -Map=no_such_dir/map -o limited/out
has 'cannot open map file no_such_dir/map' "$ERR"; prints old cat limited/out

step "a device that is full"
refuses "${LINK[@]}" -o /dev/full; has '/dev/full.*No space left' "$ERR"

step "a folder that may not be written"
chmod a-w locked
# Root may write anywhere, unless it gives up that capability.
plain=(); [ "$(id -u)" != 0 ] || plain=(setpriv --bounding-set=-dac_override)
refuses "${plain[@]}" "${LINK[@]}" -o locked/out; has 'locked/out: Permission denied' "$ERR"

note="a full disk"
if unshare -rm mount -t tmpfs -o size=1m none full 2> /dev/null; then
  step "a full disk"
  refuses unshare -rm sh -c 'mount -t tmpfs -o size=1m none full; echo old > full/out; "$@" -o full/out; status=$?
    { ls -A full; cat full/out; } > left; exit $status' - "${LINK[@]}"
  has 'full/out.*No space left' "$ERR"; prints $'out\nold' cat left
else note="(full disk SKIPPED: no mount namespace)"; fi
HELD="an error and nothing left behind for bad paths, a size limit, a locked folder, $note"
