//! `.gnu.hash` and `.hash`.

use rayon::prelude::*;

use super::DynamicSymbols;
use crate::elf::{self, Cursor};
use crate::resolve::Resolved;

/// Which bits of a hash choose its second bit in the Bloom filter.
const BLOOM_SHIFT: u32 = 26;

/// The GNU hash, eight bytes at a step so that the multiplications do not wait for each other.
#[inline]
pub(super) fn gnu(name: &[u8]) -> u32 {
    const POWERS: [u32; 9] = {
        let (mut powers, mut index) = ([1_u32; 9], 1);
        while index < 9 {
            powers[index] = powers[index - 1].wrapping_mul(33);
            index += 1;
        }
        powers
    };
    let (steps, rest) = name.as_chunks::<8>();
    let step = |hash: u32, bytes: &[u8; 8]| {
        let sum = (0..8).fold(0_u32, |sum, at| sum.wrapping_add(u32::from(bytes[at]).wrapping_mul(POWERS[7 - at])));
        hash.wrapping_mul(POWERS[8]).wrapping_add(sum)
    };
    rest.iter().fold(steps.iter().fold(5381, step), |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()))
}

pub(super) fn bucket_count(symbols: usize) -> u32 {
    (symbols / 4).max(1) as u32
}

/// About 12 bits for each symbol.
fn bloom_words(symbols: usize) -> usize {
    (symbols * 12 / 64 + 1).next_power_of_two()
}

pub(super) fn gnu_size(symbols: usize) -> usize {
    16 + 8 * bloom_words(symbols) + 4 * (bucket_count(symbols) as usize + symbols)
}

pub(super) fn write_gnu(table: &DynamicSymbols, buffer: &mut [u8]) {
    let (first, entries) = (1 + table.import_count as u32, &table.entries[table.import_count..]);
    let (count, words) = (bucket_count(entries.len()), bloom_words(entries.len()));
    let (mut bloom, mut buckets) = (vec![0_u64; words], vec![0; count as usize]);
    let (mut chains, mut later_bucket) = (vec![0; entries.len()], None);
    for (index, entry) in entries.iter().enumerate().rev() {
        let bucket = entry.hash % count;
        bloom[(entry.hash as usize / 64) & (words - 1)] |=
            1 << (entry.hash % 64) | 1 << ((entry.hash >> BLOOM_SHIFT) % 64);
        buckets[bucket as usize] = first + index as u32;
        chains[index] = entry.hash & !1 | u32::from(later_bucket.replace(bucket) != Some(bucket));
    }
    let mut cursor = Cursor(buffer);
    [count, first, words as u32, BLOOM_SHIFT].into_iter().for_each(|word| cursor.u32(word));
    bloom.into_iter().for_each(|word| cursor.u64(word));
    buckets.into_iter().chain(chains).for_each(|word| cursor.u32(word));
}

pub(super) fn sysv_size(symbols: usize) -> usize {
    8 + 8 * (1 + symbols)
}

pub(super) fn write_sysv(table: &DynamicSymbols, link: &Resolved<'_>, buffer: &mut [u8]) {
    let count = 1 + table.entries.len();
    let hashes: Vec<u32> =
        table.entries.par_iter().with_min_len(4096).map(|entry| elf::hash(entry.text(link))).collect();
    let (mut buckets, mut chains) = (vec![0; count], vec![0; count]);
    for (index, hash) in (1..).zip(hashes) {
        chains[index] = std::mem::replace(&mut buckets[hash as usize % count], index as u32);
    }
    let mut cursor = Cursor(buffer);
    [count as u32; 2].into_iter().chain(buckets).chain(chains).for_each(|word| cursor.u32(word));
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_gnu_hash_is_the_plain_one_at_every_length() {
        let name = b"_ZN4llvm3sys\xff\xfe4path6appendERNS_15Small";
        for length in 0..name.len() {
            assert_eq!(super::gnu(&name[..length]), object::elf::gnu_hash(&name[..length]));
        }
    }
}
