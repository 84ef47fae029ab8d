//! The result of the mark pass.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use rayon::prelude::*;

use super::results::{ScanResults, SymbolNeeds};
use crate::base::ids::{FileId, IdVec, NameId, PerSection, SectionId};
use crate::base::parallel::Traced;
use crate::resolve::{Resolved, SymbolUses};

pub(crate) struct LiveMarks {
    pub(super) live: PerSection<AtomicBool>,
    pub(super) needs: IdVec<NameId, AtomicU8>,
    pub(super) used_bytes: UsedBytes,
    pub scan: ScanResults,
}

/// For each file and each of its mergeable sections, a bit for each byte that something refers to.
/// Empty for a section whose pieces are all kept.
pub(super) type UsedBytes = IdVec<FileId, Vec<Vec<AtomicU64>>>;

impl LiveMarks {
    #[inline]
    pub fn is_live(&self, section: SectionId) -> bool {
        self.live[section].load(Relaxed)
    }

    pub fn has_section(&self, section: SectionId) -> bool {
        (section.index as usize) < self.live.0[section.file].len()
    }

    /// By ELF index.
    #[inline]
    pub fn live_in(&self, file: FileId) -> impl Iterator<Item = bool> {
        self.live.0[file].iter().map(|live| live.load(Relaxed))
    }

    #[inline]
    pub fn needs(&self, name: NameId) -> SymbolNeeds {
        SymbolNeeds::from_bits_retain(self.needs[name].load(Relaxed))
    }

    /// Whether anything refers to a range of a mergeable section, which is number `side_index` in its file.
    #[inline]
    pub fn is_piece_used(&self, file: FileId, side_index: u32, range: Range<usize>) -> bool {
        let words = &self.used_bytes[file][side_index as usize];
        let is_used = |byte: usize| words[byte / 64].load(Relaxed) & (1 << (byte % 64)) != 0;
        words.is_empty() || range.into_iter().any(is_used)
    }

    /// The names that need any of these, in order.
    pub fn names_that_need(&self, needs: SymbolNeeds) -> Vec<NameId> {
        self.needs.par_ids().with_min_len(1 << 16).traced().filter(|&name| self.needs(name).intersects(needs)).collect()
    }

    /// Whether what is left of the objects refers to a name.
    #[inline]
    pub fn is_used(&self, link: &Resolved<'_>, name: NameId) -> bool {
        let uses = link.resolution.symbols[name].uses;
        let is_reached = || self.needs(name).contains(SymbolNeeds::REACHED);
        if uses.contains(SymbolUses::REFERENCED | SymbolUses::IN_OBJECT) {
            return !link.options.sections.gc || is_reached();
        }
        // `--wrap` also redirects a file's uses of its own definition, which only relocations show.
        uses.contains(SymbolUses::REDEFINED | SymbolUses::IN_OBJECT) && is_reached()
    }

    /// Takes sections out of the link after all, with their dynamic relocations.
    pub fn remove(&mut self, sections: impl Iterator<Item = SectionId>) {
        for section in sections {
            self.live[section].store(false, Relaxed);
        }
        let Self { live, scan, .. } = self;
        scan.relative.retain(|count| live[count.section].load(Relaxed));
        scan.symbolic.retain(|word| live[word.section].load(Relaxed));
    }
}
