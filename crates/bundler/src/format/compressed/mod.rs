//! The compressed bundle: a `CCOB` header, then a whole plain bundle as zlib or zstd.

mod encode;
mod header;
mod read;
mod write;

pub use encode::has_stray_magic;
pub(crate) use header::MAGIC;
pub use header::{CompressedHeader, CompressionMethod};
pub(crate) use read::{decompress, is_of_unknown_form, read_header};
pub(crate) use write::replace_header;
pub use write::{Compression, ContentHash, compress};
