//! Bundles of either form as they lie in a file or a section, found by their size fields.

use std::borrow::Cow;

use crate::fields::skip_padding;
use crate::{CompressedHeader, Entry, Error, Result, compressed, plain};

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
pub struct Stored<'a> {
    /// Where it starts in the bytes that it was found in.
    pub offset: usize,
    /// All of it, and nothing after it.
    pub bytes: &'a [u8],
    /// Its header, if it is compressed.
    pub header: Option<CompressedHeader>,
}

/// The plain form of a [`Stored`] bundle.
#[derive(Clone, Debug)]
pub struct Unpacked<'a> {
    /// The plain bundle: borrowed if it was stored so.
    pub bytes: Cow<'a, [u8]>,
    stored_at: usize,
}

impl<'a> Stored<'a> {
    /// Reads the header of the bundle at `offset`. Other bytes may follow the bundle.
    pub fn at(bytes: &'a [u8], offset: usize) -> Result<Self> {
        let rest = bytes.get(offset..).unwrap_or_default();
        let (header, size) = if rest.starts_with(compressed::MAGIC) {
            compressed::read_header(rest).map(|(header, size)| (Some(header), size))
        } else {
            plain::read(rest).map(|(_, size)| (None, size))
        }
        .map_err(Error::at(offset))?;
        Ok(Self { offset, bytes: &rest[..size], header })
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
    pub fn unpack(&self) -> Result<Unpacked<'a>> {
        let bytes = match &self.header {
            Some(header) => compressed::decompress(header, self.bytes).map_err(Error::at(self.offset))?.into(),
            None => self.bytes.into(),
        };
        Ok(Unpacked { bytes, stored_at: self.offset })
    }
}

impl Unpacked<'_> {
    /// The entries, in the order of the table.
    pub fn entries(&self) -> Result<Vec<Entry<'_>>> {
        plain::read_bundle(&self.bytes).map_err(|error| error.offset_by(self.stored_at as u64))
    }
}

/// All bundles of a section that holds nothing but bundles and zero padding.
pub fn walk(section: &[u8]) -> Result<Vec<Stored<'_>>> {
    let mut bundles: Vec<Stored<'_>> = Vec::new();
    while let Some(offset) = skip_padding(section, bundles.last().map_or(0, Stored::end)) {
        bundles.push(Stored::at(section, offset)?);
    }
    Ok(bundles)
}
