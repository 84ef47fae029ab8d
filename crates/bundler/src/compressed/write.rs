//! Writes compressed bundles. The bytes depend on the content and the settings alone.

use std::borrow::Cow;
use std::io::{self, Write};

use md5::{Digest, Md5};
use memmap2::{Advice, MmapMut};
use xxhash_rust::xxh3::xxh3_64;
use zstd::bulk::Compressor;
use zstd::zstd_safe::{CParameter, compress_bound};

use super::{MAGIC, MAX_UNPACKED_SIZE, Method, header_size};
use crate::{Error, Result, Stored, Unpacked, total_size};

const DEFAULT_LEVEL: i32 = 3;

/// Leaves only very long matches to the long-distance matcher, and gives the ordinary one a table that reaches
/// further. On rocSPARSE that takes a fifth less time than zstd's own choice, and is 1% smaller.
const DEFAULT_LEVEL_TUNING: [CParameter; 4] = [
    CParameter::LdmHashRateLog(9),
    CParameter::LdmBucketSizeLog(1),
    CParameter::LdmMinMatch(1024),
    CParameter::HashLog(18),
];

/// From this size on, one bundle would hold up a link, so zstd's own threads share it.
const SHARED_SIZE: usize = 128 << 20;
/// Long-distance matching is serial, and cannot feed more.
const MAX_WORKERS: usize = 8;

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
    let (bundle, hash) = match settings.hash {
        ContentHash::Md5 => rayon::join(encode, || settings.hash.of(plain)),
        ContentHash::Xxh3 => (encode(), settings.hash.of(plain)),
    };
    fill_header(bundle.map_err(cannot_compress)?, version, plain.len() as u64, hash)
}

/// Like [`compress`] for a bundle that came compressed and has not changed. A zstd payload only gets a new header.
pub fn recompress(stored: &Stored<'_>, unpacked: &Unpacked<'_>, settings: &Compression) -> Result<Vec<u8>> {
    let plain = &*unpacked.bytes;
    let Some(header) = stored.header.filter(|header| header.method == Method::Zstd) else {
        return compress(&[plain.into()], settings);
    };
    let version = choose_version(plain.len() as u64, settings.version)?;
    let bundle = [&vec![0; header_size(version)], &stored.bytes[header_size(header.version)..]].concat();
    fill_header(bundle, version, plain.len() as u64, settings.hash.of(plain))
}

fn cannot_compress(error: io::Error) -> Error {
    Error::Refused(format!("cannot compress a bundle: {error}"))
}

/// Completes a bundle that starts with room for its header.
fn fill_header(mut bundle: Vec<u8>, version: u16, size: u64, hash: u64) -> Result<Vec<u8>> {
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

/// zstd is faster on one buffer than on a stream, and 1% tighter. Huge pages spare most faults of filling it.
fn join(pieces: &[Cow<'_, [u8]>]) -> io::Result<MmapMut> {
    let mut joined = MmapMut::map_anon(total_size(pieces) as usize)?;
    // Only advice, which a kernel without huge pages refuses.
    let _ = joined.advise(Advice::HugePage);
    let mut rest = &mut joined[..];
    pieces.iter().try_for_each(|piece| rest.write_all(piece))?;
    Ok(joined)
}

/// One zstd frame after `room` bytes. The targets of a bundle resemble each other, hence the long distances.
fn encode(plain: &[u8], level: i32, room: usize) -> io::Result<Vec<u8>> {
    let mut compressor = Compressor::new(level)?;
    compressor.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
    if plain.len() >= SHARED_SIZE {
        // Any number of workers gives the same bytes, though not those of no workers.
        compressor.set_parameter(CParameter::NbWorkers(rayon::current_num_threads().min(MAX_WORKERS) as u32))?;
    } else if level == DEFAULT_LEVEL {
        DEFAULT_LEVEL_TUNING.into_iter().try_for_each(|parameter| compressor.set_parameter(parameter))?;
    }
    let mut output = Vec::new();
    output.try_reserve_exact(room + compress_bound(plain.len()))?;
    output.resize(room, 0);
    let mut cursor = io::Cursor::new(&mut output);
    cursor.set_position(room as u64);
    compressor.compress_to_buffer(plain, &mut cursor)?;
    Ok(output)
}

impl ContentHash {
    fn of(self, plain: &[u8]) -> u64 {
        match self {
            Self::Xxh3 => xxh3_64(plain),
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
