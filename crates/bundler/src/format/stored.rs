//! Bundles of either form as they lie in a file or a section, found by their size fields.

use std::borrow::Cow;

use super::compressed::{self, CompressedHeader, Compression, CompressionMethod};
use super::error::{Error, Result};
use super::fields::skip_padding;
use super::plain::{self, BundleEntry};

/// Whether `bytes` start like a plain or a compressed bundle.
pub fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(plain::MAGIC) || bytes.starts_with(compressed::MAGIC)
}

/// Whether `bytes` start like a bundle of a form that can be read, so that a failure to read it means damage.
pub fn is_known_bundle(bytes: &[u8]) -> bool {
    is_bundle(bytes) && !compressed::is_of_unknown_form(bytes)
}

/// One bundle, plain or compressed, whose header was checked.
#[derive(Clone, Copy, Debug)]
pub struct StoredBundle<'a> {
    /// Where it starts in the bytes that it was found in.
    pub offset: usize,
    /// All of it, and nothing after it.
    pub bytes: &'a [u8],
    /// Its header, if it is compressed.
    pub header: Option<CompressedHeader>,
}

/// The plain form of a [`StoredBundle`] bundle.
#[derive(Clone, Debug)]
pub struct UnpackedBundle<'a> {
    /// The plain bundle: borrowed if it was stored so.
    pub bytes: Cow<'a, [u8]>,
    stored_at: usize,
}

impl<'a> StoredBundle<'a> {
    /// Reads the header of the bundle at `offset`. Other bytes may follow the bundle.
    pub fn at(bytes: &'a [u8], offset: usize) -> Result<Self> {
        let rest = bytes.get(offset..).unwrap_or_default();
        let malformed = |cause: String| Error::malformed(offset, cause);
        if rest.starts_with(compressed::MAGIC) {
            let (header, size) = compressed::read_header(rest).map_err(malformed)?;
            return Ok(Self { offset, bytes: &rest[..size], header: Some(header) });
        }
        let size = plain::read(rest).map_err(malformed)?.size;
        Ok(Self { offset, bytes: &rest[..size], header: None })
    }

    /// The offset of the first byte after it.
    pub fn end(&self) -> usize {
        self.offset + self.bytes.len()
    }

    /// The size of its plain form, as far as the header can be trusted.
    pub fn unpacked_size(&self) -> u64 {
        self.header.map_or(self.bytes.len() as u64, |header| header.unpacked_size)
    }

    /// Decompresses it, if it is compressed.
    pub fn unpack(&self) -> Result<UnpackedBundle<'a>> {
        let Some(header) = &self.header else {
            return Ok(UnpackedBundle { bytes: Cow::Borrowed(self.bytes), stored_at: self.offset });
        };
        let bytes = compressed::decompress(header, self.bytes).map_err(|cause| Error::malformed(self.offset, cause))?;
        Ok(UnpackedBundle { bytes: Cow::Owned(bytes), stored_at: self.offset })
    }
}

impl UnpackedBundle<'_> {
    /// The entries, in the order of the table.
    pub fn entries(&self) -> Result<Vec<BundleEntry<'_>>> {
        plain::read_bundle(&self.bytes).map_err(|error| error.offset_by(self.stored_at as u64))
    }
}

/// All bundles of a section that holds nothing but bundles and zero padding.
pub fn walk(section: &[u8]) -> Result<Vec<StoredBundle<'_>>> {
    let mut bundles = Vec::new();
    let mut end = 0;
    while let Some(offset) = skip_padding(section, end) {
        let bundle = StoredBundle::at(section, offset)?;
        end = bundle.end();
        bundles.push(bundle);
    }
    Ok(bundles)
}

/// Like [`compress`](crate::compress) for a bundle that came compressed and has not changed.
///
/// A zstd payload only gets a new header.
pub fn recompress(stored: &StoredBundle<'_>, unpacked: &UnpackedBundle<'_>, settings: &Compression) -> Result<Vec<u8>> {
    if let Some(header) = &stored.header
        && header.method == CompressionMethod::Zstd
        && !compressed::has_stray_magic(stored.bytes)
    {
        return compressed::replace_header(header, stored.bytes, &unpacked.bytes, settings);
    }
    compressed::compress(&[Cow::Borrowed(&unpacked.bytes)], settings)
}
