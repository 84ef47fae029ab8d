//! Gives each piece its offset in its pool.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::pieces::SectionPieces;
use super::pools::MergedSections;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields, align_up};
use crate::base::parallel::{Traced, filled, prefix_sums};
use crate::resolve::Resolved;

/// `firsts` has, for each piece of all sections, the first that is equal to it.
pub(super) fn run(link: &Resolved<'_>, merged: &mut MergedSections<'_>, firsts: Vec<AtomicU32>) -> Result<()> {
    let starts = prefix_sums(merged.pieces.iter().map(|section| section.shifts.len()));
    let mut placer = PiecePlacer { firsts, starts, suffixes: HashMap::new() };
    if link.options.sections.optimize >= Some(2) {
        placer.share_suffixes(link, merged);
    }
    placer.place(link, merged)
}

/// Pieces are numbered through all sections.
struct PiecePlacer {
    /// For each piece, the one whose bytes it uses.
    firsts: Vec<AtomicU32>,
    /// The number of each section's first piece.
    starts: Vec<usize>,
    /// For a distinct string that ends another: that one, and how far into it this one starts.
    suffixes: HashMap<u32, (u32, u32)>,
}

impl PiecePlacer {
    /// Calls `visit` for each piece that gets bytes of its own, with its offset from the first. Gives their total size.
    #[inline]
    fn lay_out(
        &self,
        index: usize,
        section: &SectionPieces<'_>,
        alignment: u64,
        mut visit: impl FnMut(usize, u64),
    ) -> u64 {
        let mut size = 0;
        section.for_each(|piece, range| {
            let number = self.starts[index] + piece;
            if self.firsts[number].load(Relaxed) as usize == number && !self.suffixes.contains_key(&(number as u32)) {
                size = align_up(size, alignment);
                visit(number, size);
                size += range.len() as u64;
            }
        });
        size
    }

    fn place(&self, link: &Resolved<'_>, merged: &mut MergedSections<'_>) -> Result<()> {
        let MergedSections { pools, pieces, .. } = merged;
        let measure = |(index, section): (usize, &SectionPieces<'_>)| {
            self.lay_out(index, section, pools[section.pool as usize].alignment, |_, _| {})
        };
        let sizes: Vec<u64> = pieces.par_iter().enumerate().traced().map(measure).collect();
        for (section, size) in pieces.iter_mut().zip(sizes) {
            let pool = &mut pools[section.pool as usize];
            let start = if size == 0 { pool.size } else { align_up(pool.size, pool.alignment) };
            pool.size = start + size;
            let Ok(end) = u32::try_from(pool.size) else {
                let file = &link.files[section.section.file].input.name;
                let name = link.section_name(section.section);
                return Err(Diagnostics::error(format!(
                    "{file}: the merged contents of {name} pass 4 GiB; link with -O0"
                )));
            };
            section.own = start as u32..end;
        }

        // First occurrences get their offsets, and then every piece takes that of its first occurrence.
        let offsets = filled(self.firsts.len(), AtomicU32::default);
        pieces.par_iter().enumerate().traced().for_each(|(index, section)| {
            let store = |number: usize, offset: u64| offsets[number].store(section.own.start + offset as u32, Relaxed);
            self.lay_out(index, section, pools[section.pool as usize].alignment, store);
        });
        pieces.par_iter_mut().enumerate().traced().for_each(|(index, section)| {
            let mut shifts = std::mem::take(&mut section.shifts);
            section.for_each(|piece, range| {
                let first = self.firsts[self.starts[index] + piece].load(Relaxed);
                let (holder, distance) = self.suffixes.get(&first).copied().unwrap_or((first, 0));
                shifts[piece] = (offsets[holder as usize].load(Relaxed) + distance).wrapping_sub(range.start as u32);
            });
            section.shifts = shifts;
        });
        Ok(())
    }

    /// `-O2`, for strings that are loaded and need no alignment. Sorted from their ends, each string comes right
    /// after one that it ends, if there is any.
    fn share_suffixes(&mut self, link: &Resolved<'_>, merged: &MergedSections<'_>) {
        for pool in merged.pools.iter().filter(|pool| pool.alignment == 1) {
            let header = link.header(pool.first);
            if !header.flags().contains(elf::SHF_ALLOC | elf::SHF_STRINGS) || header.entry_size() != 1 {
                continue;
            }
            let mut strings: Vec<(&[u8], u32)> = Vec::new();
            for &member in &pool.members {
                let section = &merged.pieces[member as usize];
                section.for_each(|piece, range| {
                    strings.push((&section.bytes[range], (self.starts[member as usize] + piece) as u32))
                });
            }
            strings.retain(|&(_, number)| self.firsts[number as usize].load(Relaxed) == number);
            strings.par_sort_unstable_by(|(one, _), (other, _)| other.iter().rev().cmp(one.iter().rev()));
            let mut holder: &[u8] = &[];
            let mut holder_number = 0;
            for (string, number) in strings {
                if let Some(before) = holder.strip_suffix(string) {
                    self.suffixes.insert(number, (holder_number, before.len() as u32));
                } else {
                    holder = string;
                    holder_number = number;
                }
            }
        }
    }
}
