//! Opens the files that tools are given, and tells their kinds.

use std::io::{self, Read};
use std::path::Path;

use offld_linker::{Input, Result, Store};

use crate::support::errors::cannot;

pub(crate) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Maps a file, or reads a pipe, a device or (for `-`) standard input.
pub(crate) fn open<'a>(store: &'a Store, path: &Path) -> Result<Input<'a>> {
    let failure = |error| cannot("open", path, &error);
    if path != Path::new("-") {
        return store.open(path).map_err(failure);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map_err(failure)?;
    Ok(Input::new(path, store.keep(bytes)))
}

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::archive::MAGIC) || bytes.starts_with(&object::archive::THIN_MAGIC)
}

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(BITCODE_MAGIC)
}
