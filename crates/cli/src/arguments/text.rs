//! Reads the text files that options name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Far above any real export list, and low enough that `/dev/zero` is refused at once.
const SIZE_LIMIT: u64 = 256 << 20;

/// The bytes of a file or pipe.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_open(&File::open(path)?)
}

pub(super) fn read_open(file: &File) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("a text file may hold at most {} MiB", SIZE_LIMIT >> 20));
    let size = file.metadata()?.len();
    if size > SIZE_LIMIT {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(SIZE_LIMIT).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == SIZE_LIMIT && io::copy(&mut file.take(1), &mut io::sink())? != 0 {
        return Err(too_large());
    }
    Ok(bytes)
}
