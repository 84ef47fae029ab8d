//! Encodes the payload of a compressed bundle as one zstd frame.

use std::io::{self, Write};

use memchr::memmem;
use zstd::Encoder;
use zstd::bulk::Compressor;
use zstd::zstd_safe::{CParameter, compress_bound};

use super::header::MAGIC;

pub(super) const DEFAULT_LEVEL: i32 = 3;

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

/// Whether the bytes `CCOB` occur again inside a compressed bundle.
///
/// Some versions of LLVM's unbundler and of `llvm-objdump` take them for the start of the next bundle, and then fail to
/// unpack this one. [`compress`](crate::compress) avoids them where it can.
pub fn has_stray_magic(bundle: &[u8]) -> bool {
    bundle.get(MAGIC.len()..).is_some_and(|rest| memmem::find(rest, MAGIC).is_some())
}

/// One zstd frame after `room` bytes, without a stray magic if that can be had.
pub(super) fn encode(plain: &[u8], level: i32, room: usize) -> io::Result<Vec<u8>> {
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
}
