//! Plans `.rela.dyn`. Marking only counted the relative relocations; they are found again when they are written.

use std::ops::Range;

use rayon::prelude::*;

use super::got_plt::GotPlt;
use super::kinds::{PART_ENTRIES, SyntheticSection};
use super::reserved::ReservedSpace;
use crate::base::elf::{Rela, RelocationFields};
use crate::base::ids::SectionId;
use crate::base::parallel::{Traced, runs_by_weight};
use crate::base::prefetch;
use crate::sections::{LiveMarks, PlainUses, RelativeCount, RelocationAction, RelocationScanner, RelocationTarget};

#[derive(Default)]
pub(crate) struct DynamicRelocations {
    /// Each with its number of entries. The relative ones come first, as `DT_RELACOUNT` promises.
    pub parts: Vec<(RelocationPart, usize)>,
    entry_size: u64,
    pub relative_count: usize,
    /// Whether any go to `.relr.dyn`.
    pub has_packed: bool,
    /// Those of the input sections that do, each as a section and an offset. Every round of layout needs them.
    pub packed: Vec<(SectionId, u64)>,
}

pub(crate) enum RelocationPart {
    /// A range of the sections that have relative relocations.
    Relative(Range<usize>),
    /// The entries of the GOT: the relative ones, or the others.
    Got {
        is_relative: bool,
    },
    Copies,
    /// A range of the relocations that name a symbol.
    Symbolic(Range<usize>),
}

impl DynamicRelocations {
    pub(super) fn new(
        scanner: RelocationScanner<'_, '_>,
        marks: &LiveMarks,
        got_plt: &GotPlt,
        reserved: &ReservedSpace,
    ) -> Self {
        let options = scanner.link.options;
        let scan = &marks.scan;
        let packs = options.dynamic.pack_relative;
        let relative_in_got = got_plt.relocated_entries(scanner.target.relative, true).count();
        let others_in_got = got_plt.relocated_entries(scanner.target.relative, false).count();

        let mut parts = Vec::new();
        let plain_count = |index: usize| scan.relative[index].plain as usize;
        for run in runs_by_weight(scan.relative.len(), PART_ENTRIES, plain_count) {
            parts.push((RelocationPart::Relative(run.clone()), run.map(plain_count).sum()));
        }
        if !packs {
            parts.push((RelocationPart::Got { is_relative: true }, relative_in_got));
        }
        let relative_count = parts.iter().map(|(_, count)| count).sum();
        parts.push((RelocationPart::Got { is_relative: false }, others_in_got));
        parts.push((RelocationPart::Copies, reserved.copies.len()));
        for run in runs_by_weight(scan.symbolic.len(), PART_ENTRIES, |_| 1) {
            parts.push((RelocationPart::Symbolic(run.clone()), run.len()));
        }
        parts.retain(|&(_, count)| count > 0);

        let has_packed = packs && (relative_in_got > 0 || scan.relative.iter().any(|count| count.packed > 0));
        let entry_size = SyntheticSection::DynamicRelocations.attributes(options).entry_size;
        let packed = if has_packed { packed_places(scanner, &scan.relative) } else { Vec::new() };
        Self { parts, entry_size, relative_count, has_packed, packed }
    }

    pub(super) fn part_sizes(&self) -> Vec<u64> {
        self.parts.iter().map(|&(_, count)| count as u64 * self.entry_size).collect()
    }
}

fn packed_places(scanner: RelocationScanner<'_, '_>, counts: &[RelativeCount]) -> Vec<(SectionId, u64)> {
    let in_batch = |batch: &[RelativeCount]| {
        scanner.prefetch(batch.iter().map(|count| count.section));
        let mut places = Vec::with_capacity(batch.iter().map(|count| count.packed as usize).sum());
        for &RelativeCount { section, .. } in batch {
            for_each_relative(
                scanner,
                section,
                true,
                |_| false,
                |relocation, _| places.push((section, relocation.offset())),
            );
        }
        places
    };
    counts.par_chunks(16).traced().flat_map_iter(in_batch).collect()
}

/// Visits the relative relocations of a section that go to `.relr.dyn`, or else those that go to `.rela.dyn`.
/// `is_plain` may say of a symbol's index that its own address serves a word, and then no target is passed.
#[inline]
pub(crate) fn for_each_relative(
    scanner: RelocationScanner<'_, '_>,
    section: SectionId,
    wants_packed: bool,
    is_plain: impl Fn(usize) -> bool,
    mut visit: impl FnMut(&Rela, Option<RelocationTarget>),
) {
    let scanner = scanner.in_file(section.file);
    let mut visit = |relocation: &Rela, target| {
        if wants_packed == scanner.is_packed(section.index, relocation) {
            visit(relocation, target);
        }
    };
    let are_words_relative = scanner.decide_words(section.index) == RelocationAction::Relative;
    let mut rest = scanner.relocations(section.index).iter();
    while let Some(relocation) = rest.next() {
        prefetch::item(rest.as_slice(), 24);
        if are_words_relative && scanner.use_of(relocation) == PlainUses::WORD && is_plain(relocation.symbol()) {
            visit(relocation, None);
            continue;
        }
        scanner.step(section.index, relocation, &mut rest, |relocation, _, target, action| {
            if action == RelocationAction::Relative {
                visit(relocation, Some(target));
            }
        });
    }
}
