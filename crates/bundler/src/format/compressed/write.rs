//! Writes compressed bundles. The bytes depend on the content and the settings alone.

use std::borrow::Cow;
use std::io::{self, Write};

use md5::{Digest, Md5};
use memmap2::{Advice, MmapMut};
use twox_hash::XxHash3_64;

use super::encode::{DEFAULT_LEVEL, encode};
use super::header::{CompressedHeader, CompressionMethod, MAGIC, MAX_UNPACKED_SIZE, header_size};
use crate::format::error::{Error, Result};
use crate::format::pieces::total_size;

/// How to compress a bundle. Its `Debug` form is part of the keys of stored cache entries, and must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    /// The zstd level.
    pub level: i32,
    /// The header version, 2 or 3. `None` takes 2, which more runtimes read, if the bundle fits it.
    pub version: Option<u16>,
    /// What goes in the header's hash field.
    pub hash: ContentHash,
}

/// The hash of a compressed header. Readers use it only as a cache key, so any hash of the whole content serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContentHash {
    /// XXH3, which costs next to nothing.
    Xxh3,
    /// The start of the MD5, as clang writes it. It adds 1.5 s per GiB.
    Md5,
}

impl Default for Compression {
    fn default() -> Self {
        Self { level: DEFAULT_LEVEL, version: None, hash: ContentHash::Xxh3 }
    }
}

/// Compresses the plain bundle that `pieces` make up.
pub fn compress(pieces: &[Cow<'_, [u8]>], settings: &Compression) -> Result<Vec<u8>> {
    let version = choose_version(total_size(pieces), settings.version)?;
    let joined;
    let plain: &[u8] = if let [whole] = pieces {
        whole
    } else {
        joined = join(pieces).map_err(cannot_compress)?;
        &joined
    };
    let encode = || encode(plain, settings.level, header_size(version));
    let hash = || settings.hash.of(plain);
    let (encoded, hash) = match settings.hash {
        // Only MD5 is slow enough to be worth a thread.
        ContentHash::Md5 => rayon::join(encode, hash),
        ContentHash::Xxh3 => (encode(), hash()),
    };
    let bundle = encoded.map_err(cannot_compress)?;
    fill_header(bundle, version, plain.len() as u64, hash)
}

/// The zstd payload of `old_bundle`, which unpacks to `plain`, under the header that `settings` ask for.
pub(crate) fn replace_header(
    old_header: &CompressedHeader,
    old_bundle: &[u8],
    plain: &[u8],
    settings: &Compression,
) -> Result<Vec<u8>> {
    let version = choose_version(plain.len() as u64, settings.version)?;
    let room = vec![0; header_size(version)];
    let payload = &old_bundle[header_size(old_header.version)..];
    fill_header([&room, payload].concat(), version, plain.len() as u64, settings.hash.of(plain))
}

fn cannot_compress(error: io::Error) -> Error {
    Error::Refused(format!("cannot compress a bundle: {error}"))
}

/// Completes a bundle that starts with room for its header.
fn fill_header(mut bundle: Vec<u8>, version: u16, unpacked_size: u64, hash: u64) -> Result<Vec<u8>> {
    // The runtime takes the length from 32 bits of the header, whatever the version.
    if u32::try_from(bundle.len()).is_err() {
        return Err(Error::Refused("a bundle compresses to 4 GiB or more, which the runtime cannot load".into()));
    }
    let header = header(version, bundle.len() as u64, unpacked_size, hash);
    bundle[..header.len()].copy_from_slice(&header);
    bundle.shrink_to_fit();
    Ok(bundle)
}

fn choose_version(size: u64, wanted: Option<u16>) -> Result<u16> {
    if size > MAX_UNPACKED_SIZE {
        let limit = MAX_UNPACKED_SIZE >> 30;
        return Err(Error::Refused(format!("cannot compress a bundle of {size} bytes; the limit is {limit} GiB")));
    }
    let fits_version_2 = u32::try_from(size).is_ok();
    let version = wanted.unwrap_or(if fits_version_2 { 2 } else { 3 });
    if version != 2 && version != 3 {
        return Err(Error::Refused(format!("cannot write compressed bundles of version {version}; use 2 or 3")));
    }
    if version == 2 && !fits_version_2 {
        let refusal = format!("a bundle of {size} bytes is too large for compressed version 2; use version 3");
        return Err(Error::Refused(refusal));
    }
    Ok(version)
}

fn header(version: u16, stored_size: u64, unpacked_size: u64, hash: u64) -> Vec<u8> {
    let width = if version == 2 { 4 } else { 8 };
    [
        MAGIC,
        &version.to_le_bytes(),
        &(CompressionMethod::Zstd as u16).to_le_bytes(),
        &stored_size.to_le_bytes()[..width],
        &unpacked_size.to_le_bytes()[..width],
        &hash.to_le_bytes(),
    ]
    .concat()
}

/// zstd is faster on one buffer than on a stream, and 1% tighter. Huge pages spare most faults of filling it.
fn join(pieces: &[Cow<'_, [u8]>]) -> io::Result<MmapMut> {
    let mut joined = MmapMut::map_anon(total_size(pieces) as usize)?;
    // Only advice, which a kernel without huge pages refuses.
    let _ = joined.advise(Advice::HugePage);
    let mut rest = &mut joined[..];
    for piece in pieces {
        rest.write_all(piece)?;
    }
    Ok(joined)
}

impl ContentHash {
    fn of(self, plain: &[u8]) -> u64 {
        match self {
            Self::Xxh3 => XxHash3_64::oneshot(plain),
            Self::Md5 => u128::from_le_bytes(Md5::digest(plain).into()) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_2_is_written_while_it_fits() {
        assert_eq!(choose_version(u32::MAX.into(), None), Ok(2));
        assert_eq!(choose_version(1 << 32, None), Ok(3));
        assert_eq!(choose_version(10, Some(3)), Ok(3));
        assert!(choose_version(1 << 32, Some(2)).is_err());
        assert!(choose_version(10, Some(1)).is_err());
        assert!(choose_version(MAX_UNPACKED_SIZE + 1, None).is_err());
    }
}
