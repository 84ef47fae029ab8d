//! The state that all workers of the mark pass share.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};

use super::marks::UsedBytes;
use super::results::ScanResults;
use crate::base::elf::HeaderFields;
use crate::base::ids::{FileId, IdVec, NameId, PerSection, SectionId};
use crate::base::parallel::{defaults, filled};
use crate::sections::input_section::{FileSections, SectionRole};
use crate::sections::scanner::RelocationScanner;

/// How many sections make one task of the sweep.
pub(super) const SWEPT_SECTIONS: usize = 4096;

/// Says of a file, a section index and an offset that the relocation there is not to be followed.
pub(crate) type IgnoredRelocations<'i> = &'i (dyn Fn(FileId, usize, u64) -> bool + Sync);

pub(super) struct Marker<'r, 'a> {
    pub scanner: RelocationScanner<'r, 'a>,
    pub ignore: Option<IgnoredRelocations<'r>>,
    pub live: PerSection<AtomicBool>,
    /// Whether a worker has taken on a section's relocations.
    pub visited: PerSection<AtomicBool>,
    pub visited_cies: IdVec<FileId, Vec<AtomicBool>>,
    pub needs: IdVec<NameId, AtomicU8>,
    pub used_bytes: UsedBytes,
    /// How many halves of stacks wait for a thread.
    pub offered: AtomicUsize,
    /// Those of the workers that have finished.
    pub scan: Mutex<Vec<ScanResults>>,
}

/// Sets a flag, and says whether it was clear. Reading first keeps hot cache lines shared.
#[inline]
pub(super) fn claim(flag: &AtomicBool) -> bool {
    !flag.load(Relaxed) && !flag.swap(true, Relaxed)
}

impl<'r, 'a> Marker<'r, 'a> {
    pub fn new(scanner: RelocationScanner<'r, 'a>, ignore: Option<IgnoredRelocations<'r>>) -> Self {
        let RelocationScanner { link, sections, .. } = scanner;
        let flag_for_each_section = || PerSection(sections.of_file.par_map(|_, file| defaults(file.sections.len())));
        let bits_of = |id: SectionId| {
            let role = sections[id].role;
            let may_lose_pieces = role.contains(SectionRole::ALLOCATED)
                && !role.intersects(SectionRole::ROOT | SectionRole::HAS_DEPENDENTS);
            let size = if may_lose_pieces { link.header(id).size() as usize } else { 0 };
            defaults(size.div_ceil(64))
        };
        let bits_in_file = |file: FileId, classified: &FileSections| {
            classified.mergeable.iter().map(|&index| bits_of(SectionId { file, index })).collect()
        };
        Self {
            scanner,
            ignore,
            live: flag_for_each_section(),
            visited: flag_for_each_section(),
            visited_cies: sections.of_file.iter().map(|file| defaults(file.eh_frame.cies.len())).collect(),
            needs: filled(link.names.text.len(), AtomicU8::default).into(),
            used_bytes: sections.of_file.par_map(bits_in_file),
            offered: AtomicUsize::new(0),
            scan: Mutex::default(),
        }
    }

    /// Records the use of a byte, if the section is mergeable.
    #[inline]
    pub fn use_piece(&self, id: SectionId, offset: impl FnOnce() -> u64) {
        let section = &self.scanner.sections[id];
        if section.role.contains(SectionRole::MERGED) {
            // The end of a section counts as its last byte.
            let byte = offset().min(self.scanner.link.header(id).size() - 1);
            if let Some(word) = self.used_bytes[id.file][section.side_index as usize].get(byte as usize / 64)
                && word.load(Relaxed) & 1 << (byte % 64) == 0
            {
                word.fetch_or(1 << (byte % 64), Relaxed);
            }
        }
    }
}
