//! Where the output goes: a file or memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

/// An output that many threads write at once, each to its own bytes. Bytes that nobody writes are zero.
#[derive(Debug)]
pub enum Sink {
    /// A regular file that is empty at first, open for reading and writing.
    File(File),
    /// Memory.
    Memory(Mutex<Vec<u8>>),
}

impl Sink {
    /// An empty output in memory.
    pub fn memory() -> Self {
        Self::Memory(Mutex::default())
    }

    /// All that was written.
    pub fn into_bytes(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Memory(bytes) => Ok(bytes.into_inner().unwrap_or_else(PoisonError::into_inner)),
            Self::File(file) => {
                let mut bytes = vec![0; file.metadata()?.len() as usize];
                file.read_exact_at(&mut bytes, 0).map(|()| bytes)
            }
        }
    }
}
