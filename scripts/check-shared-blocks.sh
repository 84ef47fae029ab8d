#!/usr/bin/env bash
# Shows on XFS and btrfs, in mounted images, that a fat binary takes no new blocks, also with a build id. Needs root.
# OFFLD names an offld to use instead of building one.
. "$(dirname "$0")/common.sh"
need btrfs-progs xfsprogs
build_offld
work=$(mktemp -d)
trap 'cd /; umount -q "$work/disk" || true; rm -r "$work"' EXIT
cd "$work"
mkdir disk

make_object() {
  head -c 100000123 /dev/urandom > payload
  as --noexecstack -o fat.o <<< '.section .hip_fatbin,"a"; .p2align 12; .incbin "payload"'
  cp fat.o disk
}
used_mib() { sync -f disk; df --output=used -BM disk | tr -dc 0-9; }
build_id() { readelf -n "$1" | grep 'Build ID'; }

for system in xfs btrfs; do
  say "$system"
  truncate --size=1G "$system.image"
  "mkfs.$system" -q "$system.image"
  mount -o loop "$system.image" disk
  make_object
  "$OFFLD" -shared --build-id fat.o -o copied.so
  before=$(used_mib)
  "$OFFLD" -shared --build-id --no-fork disk/fat.o -o disk/shared.so
  growth=$(($(used_mib) - before))
  [ "$growth" -lt 5 ] || die "the output took $growth MiB of new blocks"
  cmp copied.so disk/shared.so
  make_object
  "$OFFLD" -shared --build-id --no-fork disk/fat.o -o disk/other.so
  [ "$(build_id disk/other.so)" != "$(build_id disk/shared.so)" ] || die "another payload has the same build id"
  cmp copied.so disk/shared.so
  umount disk
done
say "the blocks are shared, the bytes are those of a copy, and the build id follows the content"
