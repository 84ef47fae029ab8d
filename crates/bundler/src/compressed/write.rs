//! Writes compressed bundles. The bytes depend on the content and the settings alone.

use std::borrow::Cow;
use std::io::{self, Write};

use md5::{Digest, Md5};
use memchr::memmem;
use memmap2::{Advice, MmapMut};
use xxhash_rust::xxh3::xxh3_64;
use zstd::Encoder;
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

/// How often a bundle is encoded again to get rid of a stray magic. A GiB of output has one about once in five times.
const MAX_RETRIES: usize = 8;
/// How far each retry moves the boundaries of zstd's blocks.
const RETRY_SHIFT: usize = 4099;
/// The most magics in the content that a retry cuts in two. Each cut ends a block, which costs time and space.
const MAX_CUT_MAGICS: usize = 256;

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
    if has_stray_magic(stored.bytes) {
        return compress(&[plain.into()], settings);
    }
    let version = choose_version(plain.len() as u64, settings.version)?;
    let bundle = [&vec![0; header_size(version)], &stored.bytes[header_size(header.version)..]].concat();
    fill_header(bundle, version, plain.len() as u64, settings.hash.of(plain))
}

/// Whether the bytes `CCOB` occur again inside a compressed bundle.
///
/// Some versions of LLVM's unbundler and of `llvm-objdump` take them for the start of the next bundle, and then fail to
/// unpack this one. [`compress`] avoids them where it can.
pub fn has_stray_magic(bundle: &[u8]) -> bool {
    bundle.get(MAGIC.len()..).is_some_and(|rest| memmem::find(rest, MAGIC).is_some())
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

/// One zstd frame after `room` bytes, without a stray magic if that can be had.
fn encode(plain: &[u8], level: i32, room: usize) -> io::Result<Vec<u8>> {
    let parameters = parameters(plain.len(), level);
    let first = encode_at_once(plain, &parameters, room)?;
    if !has_stray_magic(&first) {
        return Ok(first);
    }
    for retry in 1..=MAX_RETRIES {
        let other = encode_with_cuts(plain, &parameters, room, &cuts(plain, retry))?;
        if !has_stray_magic(&other) {
            return Ok(other);
        }
    }
    // It is a valid bundle all the same.
    Ok(first)
}

fn parameters(size: usize, level: i32) -> Vec<CParameter> {
    // The targets of a bundle resemble each other, hence the long distances.
    let mut parameters = vec![CParameter::CompressionLevel(level), CParameter::EnableLongDistanceMatching(true)];
    if size >= SHARED_SIZE {
        // Any number of workers gives the same bytes, though not those of no workers.
        parameters.push(CParameter::NbWorkers(rayon::current_num_threads().min(MAX_WORKERS) as u32));
    } else if level == DEFAULT_LEVEL {
        parameters.extend(DEFAULT_LEVEL_TUNING);
    }
    parameters
}

fn encode_at_once(plain: &[u8], parameters: &[CParameter], room: usize) -> io::Result<Vec<u8>> {
    let mut compressor = Compressor::default();
    for &parameter in parameters {
        compressor.set_parameter(parameter)?;
    }
    let mut output = Vec::new();
    output.try_reserve_exact(room + compress_bound(plain.len()))?;
    output.resize(room, 0);
    let mut cursor = io::Cursor::new(&mut output);
    cursor.set_position(room as u64);
    compressor.compress_to_buffer(plain, &mut cursor)?;
    Ok(output)
}

/// The offsets, ascending, at which a retry ends a block.
///
/// A stray magic is either one of the content, stored literally, or a chance result of the entropy coder. A cut in its
/// middle removes the first kind. A cut near the start moves all later blocks, which are then coded differently.
fn cuts(plain: &[u8], retry: usize) -> Vec<usize> {
    let magics = memmem::find_iter(plain, MAGIC).take(MAX_CUT_MAGICS);
    let mut cuts: Vec<_> = magics.map(|start| start + MAGIC.len() / 2).collect();
    cuts.push(retry * RETRY_SHIFT % plain.len());
    cuts.sort_unstable();
    cuts
}

/// Ends a block at each of `cuts`. The result is still one frame, so matches reach across the cuts.
fn encode_with_cuts(plain: &[u8], parameters: &[CParameter], room: usize, cuts: &[usize]) -> io::Result<Vec<u8>> {
    let mut encoder = Encoder::new(vec![0; room], DEFAULT_LEVEL)?;
    for &parameter in parameters {
        encoder.set_parameter(parameter)?;
    }
    encoder.set_pledged_src_size(Some(plain.len() as u64))?;
    let mut start = 0;
    for &cut in cuts {
        encoder.write_all(&plain[start..cut])?;
        encoder.flush()?;
        start = cut;
    }
    encoder.write_all(&plain[start..])?;
    encoder.finish()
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
    fn each_retry_codes_the_same_content_anew() {
        // Few enough letters for the entropy coder to be used, and too many for long matches.
        let mut rng = fastrand::Rng::with_seed(0);
        let plain: Vec<u8> = std::iter::repeat_with(|| rng.u8(b'a'..=b'z')).take(1 << 20).collect();
        let parameters = parameters(plain.len(), DEFAULT_LEVEL);
        let first = encode_at_once(&plain, &parameters, 0).unwrap();
        let retries = [1, 2, 3].map(|retry| encode_with_cuts(&plain, &parameters, 0, &cuts(&plain, retry)).unwrap());
        for retry in &retries {
            assert!(zstd::decode_all(&retry[..]).unwrap() == plain);
            assert!(retry.len() < first.len() * 101 / 100);
        }
        // Any four bytes stand for a stray magic here.
        for stray in first.chunks_exact(4).step_by(5000).skip(1) {
            assert!(retries.iter().any(|retry| memmem::find(retry, stray).is_none()));
        }
    }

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
