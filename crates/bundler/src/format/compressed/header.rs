//! The header of a compressed bundle.

pub(crate) const MAGIC: &[u8] = b"CCOB";

/// The most that one compressed bundle may unpack to, in bytes.
pub(super) const MAX_UNPACKED_SIZE: u64 = 16 << 30;

/// How the payload of a compressed bundle is coded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompressionMethod {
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
    pub method: CompressionMethod,
    /// The size of the plain bundle.
    pub unpacked_size: u64,
    /// A hash of the plain bundle. Nothing checks it, but the runtime uses it as a cache key.
    pub hash: u64,
}

/// Where the payload starts.
pub(super) fn header_size(version: u16) -> usize {
    match version {
        1 => 20,
        2 => 24,
        _ => 32,
    }
}
