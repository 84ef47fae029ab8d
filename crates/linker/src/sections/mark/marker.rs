//! The state that all workers of the mark pass share.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use super::marks::{SectionState, SharedState, UsedBytes};
use super::results::{ScanResults, SymbolNeeds};
use crate::base::elf::HeaderFields;
use crate::base::ids::{FileId, IdVec, NameId, PerSection, SectionId};
use crate::base::parallel::{defaults, filled};
use crate::resolve::SymbolFlags;
use crate::sections::input_section::{FileSections, SectionRole};
use crate::sections::plain_uses::{PlainUses, UNUSUAL};
use crate::sections::scanner::RelocationScanner;

/// How many sections make one task of the sweep.
pub(super) const SWEPT_SECTIONS: usize = 4096;

/// Says of a file, a section index and an offset that the relocation there is not to be followed.
pub(crate) type IgnoredRelocations<'i> = &'i (dyn Fn(FileId, usize, u64) -> bool + Sync);

pub(super) struct Marker<'r, 'a> {
    pub scanner: RelocationScanner<'r, 'a>,
    pub ignore: Option<IgnoredRelocations<'r>>,
    pub states: PerSection<SharedState>,
    pub visited_cies: IdVec<FileId, Vec<AtomicBool>>,
    pub needs: IdVec<NameId, AtomicU8>,
    /// For each name, [`PlainUses`] of which one more would add nothing. It may lag behind `needs`.
    settled: IdVec<NameId, AtomicU8>,
    pub used_bytes: IdVec<FileId, Vec<UsedBytes>>,
    /// How many halves of stacks wait for a thread.
    pub offered: AtomicUsize,
    /// Those of the workers that have finished.
    pub scan: Mutex<Vec<ScanResults>>,
}

impl<'r, 'a> Marker<'r, 'a> {
    pub fn new(scanner: RelocationScanner<'r, 'a>, ignore: Option<IgnoredRelocations<'r>>) -> Self {
        let RelocationScanner { link, sections, .. } = scanner;
        let states_in_file =
            |_, file: &FileSections| file.sections.iter().map(|one| SharedState::new(one.role)).collect();
        let bits_of = |id: SectionId| {
            let role = sections[id].role;
            let may_lose_pieces = role.contains(SectionRole::ALLOCATED)
                && !role.intersects(SectionRole::ROOT | SectionRole::HAS_DEPENDENTS);
            let size = if may_lose_pieces { link.header(id).size() } else { 0 };
            UsedBytes { size, words: defaults(size.div_ceil(64) as usize) }
        };
        let bits_in_file = |file: FileId, classified: &FileSections| {
            classified.mergeable.iter().map(|&index| bits_of(SectionId { file, index })).collect()
        };
        Self {
            scanner,
            ignore,
            states: PerSection(sections.of_file.par_map(states_in_file)),
            visited_cies: sections.of_file.iter().map(|file| defaults(file.eh_frame.cies.len())).collect(),
            needs: filled(link.names.text.len(), AtomicU8::default).into(),
            settled: filled(link.names.text.len(), AtomicU8::default).into(),
            used_bytes: sections.of_file.par_map(bits_in_file),
            offered: AtomicUsize::new(0),
            scan: Mutex::default(),
        }
    }

    #[inline]
    pub fn settled(&self, name: NameId) -> PlainUses {
        PlainUses::from_bits_retain(self.settled[name].load(Relaxed))
    }

    /// Notes that a name's section is kept, and that `needs` are recorded for it.
    #[inline]
    pub fn settle(&self, name: NameId, flags: SymbolFlags, needs: SymbolNeeds) {
        // Each use of a missing name is listed.
        if flags.contains(SymbolFlags::MISSING) {
            return;
        }
        let mut uses = if flags.intersects(UNUSUAL) { PlainUses::empty() } else { PlainUses::OF_OWN_ADDRESS };
        if needs.contains(SymbolNeeds::PLT) {
            uses |= PlainUses::of_plt_entry(flags);
        }
        if needs.contains(SymbolNeeds::GOT) {
            uses |= PlainUses::of_got_slot(flags);
        }
        self.settled[name].store(uses.bits(), Relaxed);
    }

    /// Records the use of a byte, if the section is mergeable.
    #[inline]
    pub fn use_piece(&self, id: SectionId, offset: impl FnOnce() -> u64) {
        if self.states[id].get().contains(SectionState::MERGED) {
            self.use_byte(id, offset());
        }
    }

    fn use_byte(&self, id: SectionId, offset: u64) {
        let UsedBytes { size, words } = &self.used_bytes[id.file][self.scanner.sections[id].side_index as usize];
        // The end of a section counts as its last byte.
        let byte = offset.min(size.saturating_sub(1));
        if let Some(word) = words.get(byte as usize / 64)
            && word.load(Relaxed) & 1 << (byte % 64) == 0
        {
            word.fetch_or(1 << (byte % 64), Relaxed);
        }
    }
}
