//! Compresses unallocated sections, in shards of a fixed size that are relocated and compressed in parallel.

use std::io;

use flate2::{Compress, FlushCompress};

use super::contents::Contents;
use super::errors::report_problems;
use super::outcome::Outcome;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf;
use crate::base::glob::Glob;
use crate::base::ids::OutputId;
use crate::base::parallel::{in_turn, task};
use crate::options::{CompressRule, Compression};

const SHARD_SIZE: u64 = 1 << 20;
const ADLER_MODULUS: u64 = 65521;

/// The new contents, header included, of each section that the options name and that gets smaller.
pub(crate) fn run(contents: &Contents<'_, '_, '_>, found: &mut Diagnostics) -> Result<Vec<(OutputId, Vec<u8>)>> {
    let (outputs, rules) = (contents.image.outputs, &contents.image.plan.link.options.sections.compress);
    let rules: Vec<(Glob, &CompressRule)> = rules.iter().map(|rule| (Glob::new(&rule.glob), rule)).collect();
    let mut compressed = Vec::new();
    for id in outputs.in_order() {
        let output = &outputs.list[id];
        let Some(&(_, &CompressRule { format: Some(format), level, ref glob })) =
            rules.iter().rfind(|it| it.0.matches(&output.name))
        else {
            continue;
        };
        if output.is_allocated() && glob != b".debug_*" {
            found.add_error(format!(
                "--compress-sections: section '{}' with the SHF_ALLOC flag cannot be compressed",
                elf::show(&output.name)
            ));
        } else if !output.is_allocated() && output.occupies_file() {
            let bytes = section(contents, id, format, level, found)?;
            compressed.extend(((bytes.len() as u64) < contents.image.layout.extents[id].size).then_some((id, bytes)));
        }
    }
    found.check().map(|()| compressed)
}

fn section(
    contents: &Contents<'_, '_, '_>,
    id: OutputId,
    format: Compression,
    level: Option<i32>,
    found: &mut Diagnostics,
) -> Result<Vec<u8>> {
    let _span = tracing::info_span!("compress").entered();
    let (extent, mut cuts) = (contents.image.layout.extents[id], vec![0]);
    while let Some(&last) = cuts.last().filter(|&&last| last < extent.size) {
        cuts.push(contents.next_cut(id, (last + SHARD_SIZE).min(extent.size)));
    }
    let shard = |buffer: &mut Vec<u8>, cut: &[u64]| {
        let _span = task();
        let mut outcome = Outcome::default();
        buffer.resize((cut[1] - cut[0]) as usize, 0);
        contents.fill(id, cut[0], buffer, &mut outcome);
        let packed = match format {
            Compression::Zlib => deflate(buffer, level.unwrap_or(1)),
            // A decoder reads one frame after another.
            Compression::Zstd => zstd::bulk::compress(buffer, level.unwrap_or(0)).map(|frame| (frame, 0)),
        };
        (packed, buffer.len() as u64, outcome)
    };
    let kind = if format == Compression::Zlib { elf::ELFCOMPRESS_ZLIB } else { elf::ELFCOMPRESS_ZSTD };
    let mut bytes = [u64::from(kind.0), extent.size, extent.alignment].map(u64::to_le_bytes).concat();
    bytes.extend([0x78, 0x01].iter().filter(|_| format == Compression::Zlib));
    let mut checksum = 1;
    for (packed, size, outcome) in in_turn(cuts.windows(2).collect(), Vec::new, shard) {
        report_problems(contents.image, outcome.problems.into_iter(), found);
        found.check()?;
        let (packed, own) = packed.map_err(|error| Diagnostics::io("cannot compress a section", &error))?;
        bytes.extend(packed);
        checksum = join_checksums(checksum, own, size);
    }
    if format == Compression::Zlib {
        // An empty last block, and the checksum of the whole.
        bytes.extend([0x03, 0x00].into_iter().chain(checksum.to_be_bytes()));
    }
    Ok(bytes)
}

/// Deflate blocks that end on a byte, so that shards can be joined; and the Adler-32 of the input.
fn deflate(bytes: &[u8], level: i32) -> io::Result<(Vec<u8>, u32)> {
    let mut stream = Compress::new(flate2::Compression::new(level.clamp(0, 9) as u32), false);
    let mut packed = Vec::new();
    while stream.total_in() < bytes.len() as u64 || packed.len() == packed.capacity() {
        packed.reserve(bytes.len() / 2 + 1024);
        stream.compress_vec(&bytes[stream.total_in() as usize..], &mut packed, FlushCompress::Sync)?;
    }
    Ok((packed, simd_adler32::adler32(&bytes)))
}

/// The Adler-32 of two strings end to end, from that of each and the length of the second.
fn join_checksums(first: u32, second: u32, length: u64) -> u32 {
    let [(low, high), (next_low, next_high)] =
        [first, second].map(|sum| (u64::from(sum & 0xffff), u64::from(sum >> 16)));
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
