//! Writes `.gnu.hash` and `.hash`.

use rayon::prelude::*;

use crate::base::elf::{self, Cursor};
use crate::resolve::Resolved;
use crate::synthetic::{DynamicSymbols, bloom_words, bucket_count};

/// Which bits of a hash choose its second bit in the Bloom filter.
const BLOOM_SHIFT: u32 = 26;

pub(super) fn write_gnu(symbols: &DynamicSymbols, buffer: &mut [u8]) {
    let first_index = 1 + symbols.import_count as u32;
    let entries = &symbols.entries[symbols.import_count..];
    let count = bucket_count(entries.len());
    let words = bloom_words(entries.len());
    let mut bloom = vec![0_u64; words];
    let mut buckets = vec![0; count as usize];
    let mut chains = vec![0; entries.len()];
    // Going backward leaves each bucket with its first symbol.
    let mut next_bucket = None;
    for (index, entry) in entries.iter().enumerate().rev() {
        let bucket = entry.hash % count;
        let bits = 1 << (entry.hash % 64) | 1 << ((entry.hash >> BLOOM_SHIFT) % 64);
        bloom[(entry.hash as usize / 64) & (words - 1)] |= bits;
        buckets[bucket as usize] = first_index + index as u32;
        let ends_chain = next_bucket != Some(bucket);
        chains[index] = entry.hash & !1 | u32::from(ends_chain);
        next_bucket = Some(bucket);
    }
    let mut cursor = Cursor(buffer);
    for word in [count, first_index, words as u32, BLOOM_SHIFT] {
        cursor.u32(word);
    }
    for word in bloom {
        cursor.u64(word);
    }
    for word in buckets.into_iter().chain(chains) {
        cursor.u32(word);
    }
}

pub(super) fn write_sysv(symbols: &DynamicSymbols, link: &Resolved<'_>, buffer: &mut [u8]) {
    let count = 1 + symbols.entries.len();
    let hashes: Vec<u32> =
        symbols.entries.par_iter().with_min_len(4096).map(|entry| elf::hash(entry.text(link))).collect();
    let mut buckets = vec![0; count];
    let mut chains = vec![0; count];
    for (index, hash) in (1..).zip(hashes) {
        let bucket = &mut buckets[hash as usize % count];
        chains[index] = *bucket;
        *bucket = index as u32;
    }
    let mut cursor = Cursor(buffer);
    cursor.u32(buckets.len() as u32);
    cursor.u32(chains.len() as u32);
    for word in buckets.into_iter().chain(chains) {
        cursor.u32(word);
    }
}
