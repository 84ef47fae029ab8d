//! A second way into an output file, for threads that would otherwise wait for its lock.
//!
//! Linux lets one thread `pwrite` to a file at a time, but lets any number fault its pages in. A page costs more
//! this way, since it is cleared first.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Range;
use std::ptr;

use memmap2::{Advice, MmapRaw, UncheckedAdvice};
use rustix::fs::fstatfs;

use super::sink::TMPFS_MAGIC;

/// The magic numbers of ext4, XFS, btrfs, tmpfs and overlayfs. Over a network or FUSE, a map is slow or unsound.
const LOCAL_FILE_SYSTEMS: [i64; 5] = [0xef53, 0x5846_5342, 0x9123_683e, TMPFS_MAGIC, 0x794c_7630];

/// How much of the file one thread should take. A fault clears two huge pages, and any other thread that needs a part
/// of them sleeps meanwhile.
pub(super) const RUN_SIZE: u64 = 4 << 20;

pub(super) struct OutputMapping(MmapRaw);

impl OutputMapping {
    /// Maps the file at its present size. `None` where that is not possible or not wise.
    pub fn new(file: &File) -> Option<Self> {
        if !LOCAL_FILE_SYSTEMS.contains(&fstatfs(file).ok()?.f_type) {
            return None;
        }
        let map = MmapRaw::map_raw(file).ok()?;
        // Only a hint, for fewer faults. `MADV_RANDOM` would undo it, and make each byte cost four times as much.
        let _ = map.advise(Advice::HugePage);
        Some(Self(map))
    }

    /// False if nothing was written, as on a full disk. `pwrite` will then name the cause.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> bool {
        let offset = offset as usize;
        // This fails where a store to the same pages would raise SIGBUS.
        if offset + bytes.len() > self.0.len()
            || self.0.advise_range(Advice::PopulateWrite, offset, bytes.len()).is_err()
        {
            return false;
        }
        // SAFETY: the range is within the map, and one task alone owns these bytes of the output.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.as_mut_ptr().add(offset), bytes.len()) };
        true
    }

    /// Keeps a range that is written from counting against this process.
    pub fn release(&self, range: Range<u64>) {
        let end = (range.end as usize).min(self.0.len());
        let start = (range.start as usize).min(end);
        // SAFETY: the map is shared, so its pages stay in the file.
        let _ = unsafe { self.0.unchecked_advise_range(UncheckedAdvice::DontNeed, start, end - start) };
    }
}
