//! Compares each piece with the first one that has its hash, so that only equal bytes are merged.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::pieces::SectionPieces;
use crate::base::dedupe::{self, Collision};
use crate::base::parallel::{Traced, indexes_where};
use crate::base::prefetch;

/// The section of every piece whose number is a multiple of this is looked up in a table.
const STRIDE: usize = 64;
/// How many pairs are fetched from memory together.
const BATCH: usize = 32;

/// `starts` numbers the pieces through all sections, and `firsts` has for each the first with the same hash.
/// Afterwards that one is equal to it.
pub(super) fn run(sections: &[SectionPieces<'_>], starts: &[usize], firsts: &[AtomicU32]) {
    let mut landmarks = Vec::new();
    for (index, end) in starts[1..].iter().enumerate() {
        landmarks.resize(end.div_ceil(STRIDE), index as u32);
    }
    let locate = |number: usize| {
        let mut index = landmarks[number / STRIDE] as usize;
        while starts[index + 1] <= number {
            index += 1;
        }
        (&sections[index], number - starts[index])
    };
    let in_section = |index: usize| {
        let section = &sections[index];
        let firsts = &firsts[starts[index]..starts[index + 1]];
        let first_of = |piece: usize| firsts[piece].load(Relaxed) as usize;
        let mut repeats = indexes_where(firsts.len(), |piece| first_of(piece) != starts[index] + piece);
        section.drop_unused(&mut repeats);
        let mut collisions = Vec::new();
        // The first occurrences are all over the inputs. Each step is taken for a whole batch, so the waits overlap.
        for batch in repeats.chunks(BATCH) {
            let mut others = [(section, 0); BATCH];
            for (other, &piece) in others.iter_mut().zip(batch) {
                *other = locate(first_of(piece as usize));
                other.0.prefetch_start(other.1);
                prefetch::start_of(section.text(piece as usize), 4);
            }
            for (other, first) in &others[..batch.len()] {
                prefetch::start_of(other.text(*first), 4);
            }
            for ((other, first), &piece) in others.into_iter().zip(batch) {
                let text = section.text(piece as usize);
                if other.pool != section.pool || other.text(first) != text {
                    collisions.push(Collision { occurrence: starts[index] + piece as usize, text });
                }
            }
        }
        collisions
    };
    let collisions: Vec<_> = (0..sections.len()).into_par_iter().traced().flat_map_iter(in_section).collect();
    dedupe::separate(firsts, &collisions);
}
