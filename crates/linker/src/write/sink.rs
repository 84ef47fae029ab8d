//! Where the output goes: a file or memory.
//!
//! A file is written with `pwrite`. Pages of a mapped output cost a fault and a clearing each, so `mapping` serves only
//! the threads that would wait for another's `pwrite`.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use rustix::fs::{FallocateFlags, fallocate, fstatfs};
use rustix::io::Errno;

use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::parallel::lock;

pub(super) const TMPFS_MAGIC: i64 = 0x0102_1994;

/// An output that many threads write at once, each to its own bytes.
#[derive(Debug)]
pub struct Sink(SinkStorage);

#[derive(Debug)]
enum SinkStorage {
    File(File),
    Memory { bytes: Mutex<Vec<u8>>, limit: u64 },
    Nowhere,
}

impl Sink {
    /// An output in a regular file that is open for reading and writing. A link that succeeds replaces all it held.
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

    /// Makes `bytes` the whole of an output that nothing was written to yet.
    pub fn fill(&self, bytes: &[u8]) -> Result<()> {
        let size = bytes.len() as u64;
        let written = self.reserve(0..size).and_then(|()| self.set_size(size)).and_then(|()| self.write(0, bytes));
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
                grow(file, range.end)
            }
            // Blocks that are allocated at once make each write cheaper, and a full disk is found early.
            SinkStorage::File(file) => {
                match fallocate(file, FallocateFlags::empty(), range.start, range.end - range.start) {
                    Err(error @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(error.into()),
                    Err(_) => grow(file, range.end),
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

    pub(crate) fn as_file(&self) -> Option<&File> {
        match &self.0 {
            SinkStorage::File(file) => Some(file),
            SinkStorage::Memory { .. } | SinkStorage::Nowhere => None,
        }
    }

    /// Gives a file its final size, which an earlier output in it may have passed.
    pub(crate) fn set_size(&self, size: u64) -> io::Result<()> {
        match self.as_file() {
            Some(file) if file.metadata()?.len() != size => file.set_len(size),
            _ => Ok(()),
        }
    }
}

fn grow(file: &File, size: u64) -> io::Result<()> {
    if file.metadata()?.len() < size { file.set_len(size) } else { Ok(()) }
}
