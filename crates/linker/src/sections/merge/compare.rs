//! Compares each piece with the first one that has its hash, so that only equal bytes are merged.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::pieces::SectionPieces;
use crate::base::dedupe::{self, Collision};
use crate::base::parallel::{Traced, prefix_sums};
use crate::base::prefetch;

/// The section of every piece whose number is a multiple of this is looked up in a table.
const STRIDE: usize = 64;
/// How many pairs are fetched from memory together.
const BATCH: usize = 32;

/// A piece that has the hash of an earlier one.
struct Repeat<'s> {
    occurrence: usize,
    /// In its section.
    range: Range<usize>,
    first: usize,
    /// The section of `first` from that piece on; empty if it is in another pool.
    first_text: &'s [u8],
}

/// `firsts` has, for each piece of all sections, the first with the same hash. Afterwards that one is equal to it.
pub(super) fn run<'s>(sections: &'s [SectionPieces<'_>], firsts: &[AtomicU32]) {
    let starts = prefix_sums(sections.iter().map(|section| section.shifts.len()));
    let mut landmarks = Vec::new();
    for (index, end) in starts[1..].iter().enumerate() {
        landmarks.resize(end.div_ceil(STRIDE), index as u32);
    }
    let section_of = |piece: usize| {
        let mut index = landmarks[piece / STRIDE] as usize;
        while starts[index + 1] <= piece {
            index += 1;
        }
        index
    };
    let in_section = |index: usize| {
        let section = &sections[index];
        let mut collisions = Vec::new();
        let mut compare = |repeats: &mut Vec<Repeat<'s>>| {
            for repeat in repeats.iter_mut() {
                let other_index = section_of(repeat.first);
                let other = &sections[other_index];
                if other.pool == section.pool {
                    repeat.first_text = &other.bytes[other.shifts[repeat.first - starts[other_index]] as usize..];
                    prefetch::start_of(&repeat.first_text[..repeat.range.len().min(repeat.first_text.len())], 4);
                }
            }
            for repeat in repeats.drain(..) {
                let text = &section.bytes[repeat.range];
                // The sections of a pool are cut alike, so a piece that starts with all of another also ends there.
                if !repeat.first_text.starts_with(text) {
                    collisions.push(Collision { occurrence: repeat.occurrence, text });
                }
            }
        };
        let mut repeats = Vec::new();
        section.for_each(|piece, range| {
            let occurrence = starts[index] + piece;
            let first = firsts[occurrence].load(Relaxed) as usize;
            if first == occurrence {
                return;
            }
            prefetch::start_of(&section.bytes[range.clone()], 4);
            repeats.push(Repeat { occurrence, range, first, first_text: &[] });
            if repeats.len() == BATCH {
                compare(&mut repeats);
            }
        });
        compare(&mut repeats);
        collisions
    };
    let collisions: Vec<_> = (0..sections.len()).into_par_iter().traced().flat_map_iter(in_section).collect();
    dedupe::separate(firsts, &collisions);
}
