//! Compresses unallocated sections, in shards of a fixed size that are relocated and compressed in parallel.

use std::io;
use std::ops::Range;

use flate2::{Compress, FlushCompress};
use zstd::bulk::Compressor;

use super::contents::SectionContents;
use super::errors::report_write_errors;
use super::outcome::FillOutcome;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf;
use crate::base::glob::Glob;
use crate::base::ids::OutputSectionId;
use crate::base::parallel::{in_turn, task};
use crate::options::Compression;

const SHARD_SIZE: u64 = 1 << 20;
/// The fastest of both formats.
const DEFAULT_LEVEL: i32 = 1;
const ADLER_MODULUS: u64 = 65521;
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];
const EMPTY_LAST_BLOCK: [u8; 2] = [0x03, 0x00];

/// The new contents, header included, of each section that the options name and that gets smaller.
pub(crate) fn run(
    contents: &SectionContents<'_, '_, '_>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<(OutputSectionId, Vec<u8>)>> {
    let image = contents.image;
    let rules = &image.plan.link.options.sections.compress;
    let globs: Vec<Glob> = rules.iter().map(|rule| Glob::new(&rule.glob)).collect();
    let mut jobs = Vec::new();
    for id in image.outputs.in_order() {
        let output = &image.outputs.list[id];
        let Some(index) = globs.iter().rposition(|glob| glob.matches(&output.name)) else { continue };
        let rule = &rules[index];
        let Some(format) = rule.format else { continue };
        if output.is_allocated() {
            // `--compress-debug-sections` leaves such a section alone.
            if rule.glob != b".debug_*" {
                let name = elf::show(&output.name);
                diagnostics.add_error(format!(
                    "--compress-sections: section '{name}' with the SHF_ALLOC flag cannot be compressed"
                ));
            }
        } else if output.occupies_file() {
            jobs.push(CompressionJob { id, format, level: rule.level, shards: cut(contents, id) });
        }
    }
    diagnostics.check()?;

    // The shards of all sections are one list, so that no thread waits at the end of each section.
    let _span = tracing::info_span!("compress").entered();
    let tasks = jobs.iter().flat_map(|job| job.shards.iter().map(move |range| (job, range.clone()))).collect();
    let perform = |worker: &mut Worker, (job, range): (&CompressionJob, Range<u64>)| {
        let _span = task();
        let mut outcome = FillOutcome::default();
        worker.buffer.resize((range.end - range.start) as usize, 0);
        contents.fill(job.id, range.start, &mut worker.buffer, &mut outcome);
        (worker.compress(job), outcome)
    };
    let mut shards = Vec::new();
    for (shard, outcome) in in_turn(tasks, Worker::default, perform) {
        report_write_errors(image, outcome.errors.into_iter(), diagnostics);
        diagnostics.check()?;
        shards.push(shard.map_err(|error| Diagnostics::io("cannot compress a section", &error))?);
    }
    let mut shards = shards.into_iter();
    let mut compressed = Vec::new();
    for job in &jobs {
        let bytes = join(contents, job, shards.by_ref().take(job.shards.len()));
        if (bytes.len() as u64) < image.layout.extents[job.id].size {
            compressed.push((job.id, bytes));
        }
    }
    Ok(compressed)
}

/// One section to compress.
struct CompressionJob {
    id: OutputSectionId,
    format: Compression,
    level: Option<i32>,
    shards: Vec<Range<u64>>,
}

/// What a thread keeps from one shard to the next.
#[derive(Default)]
struct Worker {
    buffer: Vec<u8>,
    zstd: Compressor<'static>,
}

/// A compressed part of a section.
struct CompressedShard {
    packed: Vec<u8>,
    /// The length and, for zlib, the Adler-32 of the bytes that went in.
    size: u64,
    checksum: u32,
}

fn cut(contents: &SectionContents<'_, '_, '_>, id: OutputSectionId) -> Vec<Range<u64>> {
    let size = contents.image.layout.extents[id].size;
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < size {
        let end = contents.next_cut(id, (start + SHARD_SIZE).min(size));
        ranges.push(start..end);
        start = end;
    }
    ranges
}

fn join(
    contents: &SectionContents<'_, '_, '_>,
    job: &CompressionJob,
    shards: impl Iterator<Item = CompressedShard>,
) -> Vec<u8> {
    let extent = contents.image.layout.extents[job.id];
    let is_zlib = job.format == Compression::Zlib;
    let kind = if is_zlib { elf::ELFCOMPRESS_ZLIB } else { elf::ELFCOMPRESS_ZSTD };
    // An `Elf64_Chdr`.
    let mut bytes = [u64::from(kind.0), extent.size, extent.alignment].map(u64::to_le_bytes).concat();
    if is_zlib {
        bytes.extend(ZLIB_HEADER);
    }
    let mut checksum = 1;
    for shard in shards {
        bytes.extend(shard.packed);
        checksum = join_checksums(checksum, shard.checksum, shard.size);
    }
    if is_zlib {
        bytes.extend(EMPTY_LAST_BLOCK);
        bytes.extend(checksum.to_be_bytes());
    }
    bytes
}

impl Worker {
    fn compress(&mut self, job: &CompressionJob) -> io::Result<CompressedShard> {
        let bytes = &self.buffer[..];
        let size = bytes.len() as u64;
        let level = job.level.unwrap_or(DEFAULT_LEVEL);
        if job.format == Compression::Zlib {
            return Ok(CompressedShard {
                packed: deflate(bytes, level)?,
                size,
                checksum: simd_adler32::adler32(&bytes),
            });
        }
        self.zstd.set_compression_level(level)?;
        // A decoder reads one frame after another.
        Ok(CompressedShard { packed: self.zstd.compress(bytes)?, size, checksum: 0 })
    }
}

/// Deflate blocks that end on a byte, so that shards can be joined.
fn deflate(bytes: &[u8], level: i32) -> io::Result<Vec<u8>> {
    let mut stream = Compress::new(flate2::Compression::new(level.clamp(0, 9) as u32), false);
    let mut packed = Vec::new();
    while stream.total_in() < bytes.len() as u64 || packed.len() == packed.capacity() {
        packed.reserve(bytes.len() / 2 + 1024);
        stream.compress_vec(&bytes[stream.total_in() as usize..], &mut packed, FlushCompress::Sync)?;
    }
    Ok(packed)
}

/// The Adler-32 of two strings end to end, from that of each and the length of the second.
fn join_checksums(first: u32, second: u32, length: u64) -> u32 {
    let halves = |sum: u32| (u64::from(sum & 0xffff), u64::from(sum >> 16));
    let (low, high) = halves(first);
    let (next_low, next_high) = halves(second);
    let carried = low + ADLER_MODULUS - 1;
    let high = (high + next_high + carried * (length % ADLER_MODULUS)) % ADLER_MODULUS;
    ((high << 16) | ((carried + next_low) % ADLER_MODULUS)) as u32
}

#[cfg(test)]
mod tests {
    #[test]
    fn joined_checksums_equal_that_of_the_whole() {
        let bytes: Vec<u8> = (0..200_000_u32).map(|index| (index * 31 % 251) as u8).collect();
        let sum = |bytes: &[u8]| simd_adler32::adler32(&bytes);
        assert_eq!(super::join_checksums(sum(&bytes[..77]), sum(&bytes[77..]), 200_000 - 77), sum(&bytes));
    }
}
