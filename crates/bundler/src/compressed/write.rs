//! Writes compressed bundles. The bytes depend on the content and the settings alone.

use std::borrow::Cow;
use std::io::{self, Write};

use md5::{Digest, Md5};
use xxhash_rust::xxh3::Xxh3Default;
use zstd::zstd_safe::CParameter;

use super::{MAGIC, MAX_UNPACKED_SIZE, Method, header_size};
use crate::{Error, Result, Stored, Unpacked, total_size};

/// How to compress a bundle.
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
        Self { level: 3, version: None, hash: ContentHash::Xxh3 }
    }
}

/// Compresses the plain bundle that `pieces` make up.
pub fn compress(pieces: &[Cow<'_, [u8]>], settings: &Compression) -> Result<Vec<u8>> {
    put_header_on(pieces, settings, |output| encode(pieces, settings.level, output))
}

/// Like [`compress`] for a bundle that came compressed and has not changed. A zstd payload only gets a new header.
pub fn recompress(stored: &Stored<'_>, unpacked: &Unpacked<'_>, settings: &Compression) -> Result<Vec<u8>> {
    let pieces = [Cow::Borrowed(&*unpacked.bytes)];
    match stored.header.filter(|header| header.method == Method::Zstd) {
        Some(header) => put_header_on(&pieces, settings, |output| {
            Ok([&output, &stored.bytes[header_size(header.version)..]].concat())
        }),
        None => compress(&pieces, settings),
    }
}

/// Makes a compressed bundle of `pieces` from the payload that `encode` appends to the room for a header.
fn put_header_on(
    pieces: &[Cow<'_, [u8]>],
    settings: &Compression,
    encode: impl FnOnce(Vec<u8>) -> io::Result<Vec<u8>> + Send,
) -> Result<Vec<u8>> {
    let size = total_size(pieces);
    let version = choose_version(size, settings.version)?;
    let encode = || encode(vec![0; header_size(version)]);
    let (bundle, hash) = match settings.hash {
        ContentHash::Md5 => rayon::join(encode, || md5(pieces)),
        ContentHash::Xxh3 => (encode(), xxh3(pieces)),
    };
    let mut bundle = bundle.map_err(|error| Error::Refused(format!("cannot compress a bundle: {error}")))?;
    // The runtime takes the length from 32 bits of the header, whatever the version.
    if u32::try_from(bundle.len()).is_err() {
        return Err(Error::Refused("a bundle compresses to 4 GiB or more, which the runtime cannot load".into()));
    }
    let header = header(version, bundle.len() as u64, size, hash);
    bundle[..header.len()].copy_from_slice(&header);
    bundle.shrink_to_fit();
    Ok(bundle)
}

fn choose_version(size: u64, wanted: Option<u16>) -> Result<u16> {
    let fits_version_2 = u32::try_from(size).is_ok();
    let refusal = match wanted {
        _ if size > MAX_UNPACKED_SIZE => {
            format!("cannot compress a bundle of {size} bytes; the limit is {} GiB", MAX_UNPACKED_SIZE >> 30)
        }
        None | Some(2) if fits_version_2 => return Ok(2),
        None | Some(3) => return Ok(3),
        Some(2) => format!("a bundle of {size} bytes is too large for compressed version 2; use version 3"),
        Some(other) => format!("cannot write compressed bundles of version {other}; use 2 or 3"),
    };
    Err(Error::Refused(refusal))
}

fn header(version: u16, stored_size: u64, unpacked_size: u64, hash: u64) -> Vec<u8> {
    let width = if version == 2 { 4 } else { 8 };
    [
        MAGIC,
        &version.to_le_bytes(),
        &(Method::Zstd as u16).to_le_bytes(),
        &stored_size.to_le_bytes()[..width],
        &unpacked_size.to_le_bytes()[..width],
        &hash.to_le_bytes(),
    ]
    .concat()
}

/// Appends one zstd frame to `output`. The targets of a bundle resemble each other, hence the long distances.
fn encode(pieces: &[Cow<'_, [u8]>], level: i32, output: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(output, level)?;
    encoder.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
    encoder.set_pledged_src_size(Some(total_size(pieces)))?;
    pieces.iter().try_for_each(|piece| encoder.write_all(piece))?;
    encoder.finish()
}

fn xxh3(pieces: &[Cow<'_, [u8]>]) -> u64 {
    let mut hasher = Xxh3Default::new();
    pieces.iter().for_each(|piece| hasher.update(piece));
    hasher.digest()
}

fn md5(pieces: &[Cow<'_, [u8]>]) -> u64 {
    let digest = pieces.iter().fold(Md5::new(), Md5::chain_update).finalize();
    u128::from_le_bytes(digest.into()) as u64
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
