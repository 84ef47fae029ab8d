//! Gives each piece its offset in its pool.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::pieces::SectionPieces;
use super::pools::MergedSections;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields, align_up};
use crate::base::parallel::{Traced, filled, indexes_where};
use crate::resolve::Resolved;

/// `starts` numbers the pieces through all sections, and `firsts` has for each the first that is equal to it.
pub(super) fn run(
    link: &Resolved<'_>,
    merged: &mut MergedSections<'_>,
    starts: &[usize],
    firsts: &[AtomicU32],
) -> Result<()> {
    let mut placer = PiecePlacer { firsts, starts, suffixes: HashMap::new() };
    if link.options.sections.optimize >= Some(2) {
        placer.share_suffixes(link, merged);
    }
    placer.place(link, merged)
}

/// Pieces are numbered through all sections.
struct PiecePlacer<'p> {
    /// For each piece, the one whose bytes it uses.
    firsts: &'p [AtomicU32],
    /// The number of each section's first piece.
    starts: &'p [usize],
    /// For a distinct string that ends another: that one, and how far into it this one starts.
    suffixes: HashMap<u32, (u32, u32)>,
}

impl PiecePlacer<'_> {
    /// The pieces of a section that get bytes of their own.
    fn owned_by(&self, index: usize, section: &SectionPieces<'_>) -> Vec<u32> {
        let start = self.starts[index];
        let mut owned =
            indexes_where(section.count(), |piece| self.firsts[start + piece].load(Relaxed) as usize == start + piece);
        section.drop_unused(&mut owned);
        if !self.suffixes.is_empty() {
            owned.retain(|piece| !self.suffixes.contains_key(&(start as u32 + piece)));
        }
        owned
    }

    fn place(&self, link: &Resolved<'_>, merged: &mut MergedSections<'_>) -> Result<()> {
        let MergedSections { pools, pieces, .. } = merged;
        let measure = |(index, section): (usize, &mut SectionPieces<'_>)| {
            section.owned = self.owned_by(index, section);
            lay_out(section, pools[section.pool as usize].alignment, |_, _| {})
        };
        let sizes: Vec<u64> = pieces.par_iter_mut().enumerate().traced().map(measure).collect();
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
            let offsets = &offsets[self.starts[index]..];
            let store = |piece: usize, offset: u64| offsets[piece].store(section.own.start + offset as u32, Relaxed);
            lay_out(section, pools[section.pool as usize].alignment, store);
        });
        for (&suffix, &(holder, distance)) in &self.suffixes {
            offsets[suffix as usize].store(offsets[holder as usize].load(Relaxed) + distance, Relaxed);
        }
        pieces.par_iter_mut().enumerate().traced().for_each(|(index, section)| {
            let firsts = &self.firsts[self.starts[index]..self.starts[index + 1]];
            let shift = |(piece, first): (usize, &AtomicU32)| {
                offsets[first.load(Relaxed) as usize].load(Relaxed).wrapping_sub(section.start(piece))
            };
            section.shifts = firsts.iter().enumerate().map(shift).collect();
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
                let start = self.starts[member as usize] as u32;
                let owned = self.owned_by(member as usize, section);
                strings.extend(owned.into_iter().map(|piece| (section.text(piece as usize), start + piece)));
            }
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

/// Calls `visit` for each piece that a section owns, with its offset from the first. Gives their total size.
#[inline]
fn lay_out(section: &SectionPieces<'_>, alignment: u64, mut visit: impl FnMut(usize, u64)) -> u64 {
    let mut size = 0;
    for &piece in &section.owned {
        size = align_up(size, alignment);
        visit(piece as usize, size);
        size += u64::from(section.size(piece as usize));
    }
    size
}
