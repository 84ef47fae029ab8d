//! Where the offsets of a fat binary went when its bundles were replaced.

use offld_bundler::fat_binary::MovedOffset;

/// The offset that stands for `old`. One between two of `moves` keeps its distance from the first, as far as there is room.
pub(super) fn new_offset(moves: &[MovedOffset], old: u64) -> u64 {
    let next = moves.partition_point(|moved| moved.old_offset <= old);
    let Some(before) = moves[..next].last() else { return old };
    let limit = moves.get(next).unwrap_or(before).new_offset;
    before.new_offset.saturating_add(old - before.old_offset).min(limit)
}

/// Sorts offsets and drops repeats, as a `FatBinary` needs.
pub(super) fn ascending(offsets: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut offsets = Vec::from_iter(offsets);
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}
