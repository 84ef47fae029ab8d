//! The result of the mark pass.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use bitflags::bitflags;
use rayon::prelude::*;

use super::results::{ScanResults, SymbolNeeds};
use crate::base::ids::{FileId, IdVec, NameId, PerSection, SectionId};
use crate::base::parallel::{Traced, indexes_where};
use crate::base::prefetch;
use crate::resolve::{Resolved, SymbolUses};
use crate::sections::input_section::SectionRole;

pub(crate) struct LiveMarks {
    pub(super) states: PerSection<SharedState>,
    pub(super) needs: IdVec<NameId, AtomicU8>,
    pub(super) used_bytes: IdVec<FileId, Vec<UsedBytes>>,
    pub scan: ScanResults,
}

/// A bit for each byte of a mergeable section that something refers to. Empty if its pieces are all kept.
pub(super) struct UsedBytes {
    pub size: u64,
    pub words: Vec<AtomicU64>,
}

bitflags! {
    /// How far marking has got with a section, and what relocations ask of its role. It is one byte, as they come from
    /// all over the link.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct SectionState: u8 {
        const LIVE = 1;
        /// A worker has taken on its relocations.
        const VISITED = 1 << 1;
        const PLACED = 1 << 2;
        const DISCARDED = 1 << 3;
        const MERGED = 1 << 4;
        /// It is merged, thread-local or a fat binary, so an offset in it is not simply added to an address.
        const SPECIAL = 1 << 5;
    }
}

impl SectionState {
    #[inline]
    pub fn is_live_and_ordinary(self) -> bool {
        self & (Self::LIVE | Self::SPECIAL) == Self::LIVE
    }
}

pub(super) struct SharedState(AtomicU8);

impl SharedState {
    #[inline]
    pub fn new(role: SectionRole) -> Self {
        let mut state = SectionState::empty();
        state.set(SectionState::LIVE, role.contains(SectionRole::ROOT));
        state.set(SectionState::PLACED, role.contains(SectionRole::PLACED));
        state.set(SectionState::DISCARDED, role.contains(SectionRole::DISCARDED));
        state.set(SectionState::MERGED, role.contains(SectionRole::MERGED));
        let special = SectionRole::MERGED | SectionRole::THREAD_LOCAL | SectionRole::TAIL;
        state.set(SectionState::SPECIAL, role.intersects(special));
        Self(AtomicU8::new(state.bits()))
    }

    #[inline]
    pub fn get(&self) -> SectionState {
        SectionState::from_bits_retain(self.0.load(Relaxed))
    }

    #[inline]
    pub fn is_live(&self) -> bool {
        self.get().contains(SectionState::LIVE)
    }

    /// Sets a flag, and says whether it was clear. Reading first keeps hot cache lines shared.
    #[inline]
    pub fn claim(&self, flag: SectionState) -> bool {
        !self.get().contains(flag) && self.0.fetch_or(flag.bits(), Relaxed) & flag.bits() == 0
    }
}

impl LiveMarks {
    #[inline]
    pub fn state(&self, section: SectionId) -> SectionState {
        self.states[section].get()
    }

    #[inline]
    pub fn is_live(&self, section: SectionId) -> bool {
        self.states[section].is_live()
    }

    #[inline]
    pub fn prefetch(&self, section: SectionId) {
        prefetch::item(&self.states.0[section.file], section.index as usize);
    }

    pub fn has_section(&self, section: SectionId) -> bool {
        (section.index as usize) < self.states.0[section.file].len()
    }

    /// By ELF index.
    #[inline]
    pub fn live_in(&self, file: FileId) -> impl Iterator<Item = bool> {
        self.states.0[file].iter().map(SharedState::is_live)
    }

    /// The indexes of the live sections of a file.
    pub fn live_indexes(&self, file: FileId) -> Vec<u32> {
        let states = &self.states.0[file];
        indexes_where(states.len(), |index| states[index].is_live())
    }

    #[inline]
    pub fn needs(&self, name: NameId) -> SymbolNeeds {
        SymbolNeeds::from_bits_retain(self.needs[name].load(Relaxed))
    }

    /// Whether anything refers to a range of a mergeable section, which is number `side_index` in its file.
    #[inline]
    pub fn is_piece_used(&self, file: FileId, side_index: u32, range: Range<usize>) -> bool {
        let words = &self.used_bytes[file][side_index as usize].words;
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
            self.states[section].0.fetch_and(!SectionState::LIVE.bits(), Relaxed);
        }
        let Self { states, scan, .. } = self;
        scan.relative.retain(|count| states[count.section].is_live());
        scan.symbolic.retain(|word| states[word.section].is_live());
    }
}
