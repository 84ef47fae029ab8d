//! Lets the output share the blocks of its fat binaries with the inputs, on file systems such as XFS and btrfs.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;

use rustix::ioctl::{Opcode, Setter, ioctl, opcode};

/// The size of a block, wherever blocks can be shared on x86-64.
const BLOCK: u64 = 4096;
/// `FICLONERANGE`. Unlike `copy_file_range`, it fails where it would have to copy.
const CLONE_RANGE: Opcode = opcode::write::<CloneRange>(0x94, 13);

/// The kernel's `file_clone_range`.
#[repr(C)]
struct CloneRange {
    source: i64,
    source_offset: u64,
    length: u64,
    offset: u64,
}

/// The ranges of the output that need no writing; ascending.
#[derive(Default)]
pub(super) struct SharedRanges(Vec<Range<u64>>);

impl SharedRanges {
    /// Shares the whole blocks of `range`, whose bytes `source` has from `source_offset` on, if that is possible.
    pub fn try_add(&mut self, output: &File, range: Range<u64>, source: &File, source_offset: u64) {
        let start = range.start.next_multiple_of(BLOCK);
        let end = range.end / BLOCK * BLOCK;
        if start >= end || source_offset % BLOCK != range.start % BLOCK {
            return;
        }
        let request = CloneRange {
            source: source.as_raw_fd().into(),
            source_offset: source_offset + (start - range.start),
            length: end - start,
            offset: start,
        };
        // SAFETY: this is the argument that the request takes, and the kernel only reads it.
        if unsafe { ioctl(output, Setter::<CLONE_RANGE, CloneRange>::new(request)) }.is_ok() {
            self.0.push(start..end);
        }
    }

    /// The parts of `range` that are not shared.
    pub fn gaps(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let first = self.0.partition_point(|shared| shared.end <= range.start);
        let mut gaps = Vec::new();
        let mut start = range.start;
        for shared in self.0[first..].iter().take_while(|shared| shared.start < range.end) {
            if start < shared.start {
                gaps.push(start..shared.start);
            }
            start = shared.end;
        }
        if start < range.end {
            gaps.push(start..range.end);
        }
        gaps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_what_lies_between_shared_ranges() {
        let shared = SharedRanges(vec![10..20, 20..30, 40..50]);
        assert_eq!(shared.gaps(0..60), [0..10, 30..40, 50..60]);
        assert_eq!(shared.gaps(5..45), [5..10, 30..40]);
        assert_eq!(shared.gaps(12..30), []);
    }
}
