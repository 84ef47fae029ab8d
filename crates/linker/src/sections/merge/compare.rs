//! Compares each piece with the first one that has its hash, so that only equal bytes are merged.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::pieces::SectionPieces;
use crate::base::dedupe::{self, Collision};
use crate::base::parallel::{Traced, prefix_sums};

/// The section of every piece whose number is a multiple of this is looked up in a table.
const STRIDE: usize = 64;

/// `firsts` has, for each piece of all sections, the first with the same hash. Afterwards that one is equal to it.
pub(super) fn run(sections: &[SectionPieces<'_>], firsts: &[AtomicU32]) {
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
        section.for_each(|piece, range| {
            let occurrence = starts[index] + piece;
            let first = firsts[occurrence].load(Relaxed) as usize;
            if first == occurrence {
                return;
            }
            let other_index = section_of(first);
            let other = &sections[other_index];
            let start = other.shifts[first - starts[other_index]] as usize;
            let text = &section.bytes[range];
            // The sections of a pool are cut alike, so a piece that starts with all of another also ends there.
            if other.pool != section.pool || !other.bytes[start..].starts_with(text) {
                collisions.push(Collision { occurrence, text });
            }
        });
        collisions
    };
    let collisions: Vec<_> = (0..sections.len()).into_par_iter().traced().flat_map_iter(in_section).collect();
    dedupe::separate(firsts, &collisions);
}
