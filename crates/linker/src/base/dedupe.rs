//! Finds the first occurrence of each distinct string, for symbol names and for mergeable sections.
//!
//! It takes three steps and no locks. Tasks drop fingerprints into a fixed number of shards. One task per shard then
//! fills a table in order of occurrence, so the first always wins whatever the timing. Last, each batch collects its
//! answers from the shards, so that no two threads write to one cache line.
//!
//! Equal hashes only propose a match. The caller compares the bytes afterwards, in order of occurrence, which reads
//! one side of each pair in sequence. It hands those that differ to [`separate`].

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::{HashMap, HashTable};
use rayon::prelude::*;

use super::parallel::{Traced, filled, prefix_sums, task};
use super::prefetch;

const SHARDS: usize = 64;

/// A hash, and the number of the occurrence that has it. It is packed, as there is one for each occurrence.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Fingerprint {
    hash: u64,
    occurrence: u32,
}

impl Fingerprint {
    #[inline]
    fn new(text: &[u8], space: u32, occurrence: u32) -> Self {
        // The multiplier is odd, so one text has a different hash in each space.
        let hash = twox_hash::XxHash3_64::oneshot(text) ^ u64::from(space).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self { hash, occurrence }
    }

    /// hashbrown uses the top and the bottom bits, so the shard comes from the middle.
    #[inline]
    fn shard(&self) -> usize {
        (self.hash >> 40) as usize % SHARDS
    }

    #[inline]
    fn matches(&self, other: &Self) -> bool {
        self.hash == other.hash
    }
}

/// The strings that one task saw, in order.
#[derive(Default)]
pub(crate) struct StringBatch(Vec<Fingerprint>);

/// A batch, grouped by shard.
pub(crate) struct SortedStringBatch {
    records: Vec<Fingerprint>,
    starts: [u32; SHARDS + 1],
}

impl StringBatch {
    /// Adds the next occurrence. Equal strings in different spaces never match.
    #[inline]
    pub fn add(&mut self, text: &[u8], space: u32) {
        self.0.push(Fingerprint::new(text, space, self.0.len() as u32));
    }

    /// Groups the records while they are in the cache, and leaves the batch empty for reuse.
    pub fn finish(&mut self) -> SortedStringBatch {
        // A counting sort.
        let mut starts = [0; SHARDS + 1];
        for record in &self.0 {
            starts[record.shard() + 1] += 1;
        }
        for shard in 0..SHARDS {
            starts[shard + 1] += starts[shard];
        }
        let mut records = self.0.clone();
        let mut next = starts;
        for record in self.0.drain(..) {
            records[next[record.shard()] as usize] = record;
            next[record.shard()] += 1;
        }
        SortedStringBatch { records, starts }
    }
}

impl SortedStringBatch {
    pub fn len(&self) -> usize {
        self.records.len()
    }

    fn shard(&self, shard: usize) -> &[Fingerprint] {
        &self.records[self.starts[shard] as usize..self.starts[shard + 1] as usize]
    }
}

/// Looks up the first occurrence with a string's hash.
pub(crate) struct StringIndex(Vec<HashTable<Fingerprint>>);

impl StringIndex {
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let wanted = Fingerprint::new(text, 0, 0);
        let found = self.0[wanted.shard()].find(wanted.hash, |record| record.matches(&wanted))?;
        Some(found.occurrence as usize)
    }
}

/// For each occurrence, numbered through all batches, the first one with the same hash.
/// Fails if there are more occurrences than 32 bits can number.
pub(crate) fn first_occurrences(
    batches: &[SortedStringBatch],
    keep_index: bool,
) -> Option<(Vec<AtomicU32>, StringIndex)> {
    let total = u32::try_from(batches.iter().map(SortedStringBatch::len).sum::<usize>()).ok()?;
    // A small job is not worth a second thread.
    let shards_per_task = if total < 4096 { SHARDS } else { 1 };
    let fill = |table: &mut HashTable<Fingerprint>, shard: usize| {
        let firsts = fill_shard(batches, shard, table);
        // If the index is not kept, the next shard reuses its memory, which is in the cache.
        let kept = if keep_index { table.clone() } else { HashTable::new() };
        table.clear();
        (firsts, kept)
    };
    let shards = (0..SHARDS).into_par_iter().with_min_len(shards_per_task);
    let (of_shard, tables): (Vec<_>, Vec<_>) = shards.map_init(HashTable::new, fill).unzip();

    let firsts = filled(total as usize, AtomicU32::default);
    let bases = prefix_sums(batches.iter().map(SortedStringBatch::len));
    batches.par_iter().enumerate().with_min_len(shards_per_task).traced().for_each(|(index, batch)| {
        let firsts = &firsts[bases[index]..];
        for (shard, answers) in of_shard.iter().enumerate() {
            for (record, &first) in batch.shard(shard).iter().zip(&answers.firsts[answers.starts[index] as usize..]) {
                firsts[record.occurrence as usize].store(first, Relaxed);
            }
        }
    });
    Some((firsts, StringIndex(tables)))
}

/// The first occurrence for each record of one shard, batch after batch.
struct ShardAnswers {
    firsts: Vec<u32>,
    /// Where those for each batch start.
    starts: Vec<u32>,
}

fn fill_shard(batches: &[SortedStringBatch], shard: usize, table: &mut HashTable<Fingerprint>) -> ShardAnswers {
    let _span = task();
    let count = batches.iter().map(|batch| batch.shard(shard).len()).sum();
    let mut answers = ShardAnswers { firsts: Vec::with_capacity(count), starts: Vec::with_capacity(batches.len()) };
    let mut base = 0;
    for (index, batch) in batches.iter().enumerate() {
        if let Some(later) = batches.get(index + 2) {
            prefetch::all(later.shard(shard));
        }
        answers.starts.push(answers.firsts.len() as u32);
        answers.firsts.extend(batch.shard(shard).iter().map(|record| {
            let record = Fingerprint { occurrence: base + record.occurrence, ..*record };
            let entry = table.entry(record.hash, |other| other.matches(&record), |other| other.hash);
            entry.or_insert(record).get().occurrence
        }));
        base += batch.len() as u32;
    }
    answers
}

/// An occurrence whose bytes differ from those of the first with its hash.
pub(crate) struct Collision<'t> {
    pub occurrence: usize,
    pub text: &'t [u8],
}

/// Corrects `firsts`, given all collisions in order.
pub(crate) fn separate(firsts: &[AtomicU32], collisions: &[Collision<'_>]) {
    let mut true_firsts = HashMap::new();
    for collision in collisions {
        let first = &firsts[collision.occurrence];
        // The same hash and the same text mean the same space.
        let key = (first.load(Relaxed), collision.text);
        first.store(*true_firsts.entry(key).or_insert(collision.occurrence as u32), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_occurrence_wins_within_a_space() {
        let batch = |strings: &[(&str, u32)]| {
            let mut batch = StringBatch::default();
            for (text, space) in strings.iter() {
                batch.add(text.as_bytes(), *space);
            }
            batch.finish()
        };
        let batches = [batch(&[("a", 0), ("b", 0), ("a", 0)]), batch(&[("b", 1), ("b", 0), ("c", 0)])];
        let (firsts, index) = first_occurrences(&batches, true).unwrap();
        assert_eq!(firsts.into_iter().map(AtomicU32::into_inner).collect::<Vec<_>>(), [0, 1, 0, 3, 1, 5]);
        assert_eq!((index.find(b"c"), index.find(b"d")), (Some(5), None));
    }
}
