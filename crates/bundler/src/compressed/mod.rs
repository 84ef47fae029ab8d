//! The compressed bundle: a `CCOB` header, then a whole plain bundle as zlib or zstd.

mod read;
mod write;

pub(crate) use read::{decompress, is_of_unknown_form, read_header};
pub use write::{Compression, ContentHash, compress, has_stray_magic, recompress};

pub(crate) const MAGIC: &[u8] = b"CCOB";

/// The most that one compressed bundle may unpack to, in bytes.
const MAX_UNPACKED_SIZE: u64 = 16 << 30;

/// How the payload of a compressed bundle is coded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// zlib, which is only read.
    Zlib = 0,
    /// zstd.
    Zstd = 1,
}

/// The header of a compressed bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompressedHeader {
    /// 1, 2 or 3.
    pub version: u16,
    /// How the payload is coded.
    pub method: Method,
    /// The size of the plain bundle.
    pub unpacked_size: u64,
    /// A hash of the plain bundle. Nothing checks it, but the runtime uses it as a cache key.
    pub hash: u64,
}

fn header_size(version: u16) -> usize {
    match version {
        1 => 20,
        2 => 24,
        _ => 32,
    }
}
