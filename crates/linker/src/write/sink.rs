//! Where the output goes: a file or memory.
//!
//! A file is written with `pwrite` and not mapped. Pages of a mapped output would count against the process, cost a
//! fault and a clearing each, and turn a full disk into a signal.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use rustix::fs::{FallocateFlags, copy_file_range, fallocate, fstatfs};
use rustix::io::Errno;

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::parallel::lock;

const EXT4_MAGIC: i64 = 0xef53;
const TMPFS_MAGIC: i64 = 0x0102_1994;

/// An output that many threads write at once, each to its own bytes. Bytes that nobody writes are zero.
#[derive(Debug)]
pub struct Sink(SinkStorage);

#[derive(Debug)]
enum SinkStorage {
    File(File),
    Memory { bytes: Mutex<Vec<u8>>, limit: u64 },
    Nowhere,
}

impl Sink {
    /// An output in a regular file that is empty, and open for reading and writing.
    pub fn file(file: File) -> Self {
        Self(SinkStorage::File(file))
    }

    /// An empty output in memory.
    pub fn memory() -> Self {
        Self::bounded_memory(u64::MAX)
    }

    /// The same, for a link that must fail and not take more than `limit` bytes. A small input can ask for gigabytes.
    pub fn bounded_memory(limit: u64) -> Self {
        Self(SinkStorage::Memory { bytes: Mutex::default(), limit })
    }

    /// An output that keeps nothing.
    pub fn nowhere() -> Self {
        Self(SinkStorage::Nowhere)
    }

    /// Makes `bytes` the whole of an output that is still empty.
    pub fn fill(&self, bytes: &[u8]) -> Result<()> {
        let written = self.reserve(0..bytes.len() as u64).and_then(|()| self.write(0, bytes));
        written.map_err(|error| Diagnostics::io("cannot write the output", &error))
    }

    /// All that was written.
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let read = |file: File| {
            let mut bytes = vec![0; file.metadata()?.len() as usize];
            file.read_exact_at(&mut bytes, 0).map(|()| bytes)
        };
        match self.0 {
            SinkStorage::Nowhere => Ok(Vec::new()),
            SinkStorage::Memory { bytes, .. } => Ok(bytes.into_inner().unwrap_or_else(PoisonError::into_inner)),
            SinkStorage::File(file) => read(file).map_err(|error| Diagnostics::io("cannot read the output", &error)),
        }
    }

    /// Grows the output to the end of `range`.
    pub(crate) fn reserve(&self, range: Range<u64>) -> io::Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        match &self.0 {
            SinkStorage::Nowhere => Ok(()),
            SinkStorage::Memory { limit, .. } if range.end > *limit => {
                Err(io::Error::other(format!("it would take {} bytes, and the limit in memory is {limit}", range.end)))
            }
            SinkStorage::Memory { bytes, .. } => {
                let mut bytes = lock(bytes);
                let more = (range.end as usize).saturating_sub(bytes.len());
                bytes.try_reserve_exact(more).map_err(|_| io::ErrorKind::OutOfMemory)?;
                bytes.resize(range.end as usize, 0);
                Ok(())
            }
            // On tmpfs, `fallocate` would clear every page, on one thread.
            SinkStorage::File(file) if fstatfs(file).is_ok_and(|system| system.f_type == TMPFS_MAGIC) => {
                file.set_len(range.end)
            }
            // Blocks that are allocated at once make each write cheaper, and a full disk is found early.
            SinkStorage::File(file) => {
                match fallocate(file, FallocateFlags::empty(), range.start, range.end - range.start) {
                    Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(error.into()),
                    Err(_) => file.set_len(range.end),
                    Ok(()) => Ok(()),
                }
            }
        }
    }

    /// Writes within what was reserved.
    pub(crate) fn write(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match &self.0 {
            SinkStorage::File(file) => file.write_all_at(bytes, offset),
            SinkStorage::Nowhere => Ok(()),
            SinkStorage::Memory { bytes: all, .. } => {
                lock(all)[offset as usize..][..bytes.len()].copy_from_slice(bytes);
                Ok(())
            }
        }
    }

    /// Whether the file system may let files share blocks. Where it cannot, a copy in the kernel is slower than
    /// reading and writing through a buffer that stays in the cache: 125 against 95 ms for 512 MiB on ext4.
    pub(crate) fn shares_blocks(&self) -> bool {
        let SinkStorage::File(file) = &self.0 else { return false };
        fstatfs(file).is_ok_and(|system| ![EXT4_MAGIC, TMPFS_MAGIC].contains(&system.f_type))
    }

    /// Has the kernel fill `range` from a file, which maps nothing and can share blocks. False if it would not.
    pub(crate) fn copy(&self, source: &File, mut source_offset: u64, range: Range<u64>) -> bool {
        let SinkStorage::File(file) = &self.0 else { return false };
        let mut offset = range.start;
        while offset < range.end {
            let length = (range.end - offset) as usize;
            if !matches!(copy_file_range(source, Some(&mut source_offset), file, Some(&mut offset), length), Ok(1..)) {
                return false;
            }
        }
        true
    }
}
