//! `.rela.dyn` and `.relr.dyn`. Marking only counted the relative relocations; they are found again here.

use std::ops::Range;

use object::U64;
use rayon::prelude::*;

use super::slots::{Word, word_address};
use super::{PART_ENTRIES, Reserved, Slots, Table};
use crate::elf::{self, Cursor, LE, Rela, RelocationFields};
use crate::ids::{SectionId, SymbolId};
use crate::image::Image;
use crate::layout::Layout;
use crate::mark::{Marks, RelativeCount};
use crate::parallel::runs_by_weight;
use crate::plan::Plan;
use crate::relocation::{Action, Referent, Rules, is_packable};
use crate::x86_64;

#[derive(Default)]
pub(crate) struct DynamicRelocations {
    /// Each with its number of entries. The relative ones come first, as `DT_RELACOUNT` promises.
    parts: Vec<(Part, usize)>,
    entry_size: u64,
    pub relative_count: usize,
    pub has_packed: bool,
}

enum Part {
    /// A range of the sections that have relative relocations.
    Relative(Range<usize>),
    /// The words of the GOT: the relative ones, or the others.
    Got {
        is_relative: bool,
    },
    Copies,
    Symbolic(Range<usize>),
}

impl DynamicRelocations {
    pub(super) fn new(rules: Rules<'_, '_>, marks: &Marks, slots: &Slots, reserved: &Reserved) -> Self {
        let (options, findings) = (rules.link.options, &marks.findings);
        let runs =
            runs_by_weight(findings.relative.len(), PART_ENTRIES, |index| findings.relative[index].plain as usize);
        let count = |run: &Range<usize>| findings.relative[run.clone()].iter().map(|count| count.plain as usize).sum();
        let mut parts: Vec<(Part, usize)> =
            runs.into_iter().map(|run| (Part::Relative(run.clone()), count(&run))).collect();
        let in_got = |is_relative| got_words(slots, rules.target.relative, is_relative).count();
        let packs = options.dynamic.pack_relative;
        parts.push((Part::Got { is_relative: true }, if packs { 0 } else { in_got(true) }));
        let relative_count = parts.iter().map(|(_, count)| count).sum();
        parts.extend([(Part::Got { is_relative: false }, in_got(false)), (Part::Copies, reserved.copies.len())]);
        let runs = runs_by_weight(findings.symbolic.len(), PART_ENTRIES, |_| 1);
        parts.extend(runs.into_iter().map(|run| (Part::Symbolic(run.clone()), run.len())));
        parts.retain(|&(_, count)| count > 0);
        let has_packed = packs && (in_got(true) > 0 || findings.relative.iter().any(|count| count.packed > 0));
        Self { parts, entry_size: Table::DynamicRelocations.describe(options).1.entry_size, relative_count, has_packed }
    }

    pub(super) fn part_sizes(&self) -> Vec<u64> {
        self.parts.iter().map(|&(_, count)| count as u64 * self.entry_size).collect()
    }

    pub(super) fn write(&self, image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
        let (plan, mut writer) = (image.plan, Writer::new(image, buffer));
        match &self.parts[part].0 {
            Part::Relative(run) => {
                for count in plan.marks.findings.relative[run.clone()].iter().filter(|count| count.plain > 0) {
                    let start = image.layout.section(count.section);
                    for_each_relative(plan, count.section, false, |relocation, referent| {
                        // What cannot be found is reported when the section itself is written.
                        let value = image.target_of(referent, relocation.addend(), 0).unwrap_or(0);
                        writer.put(start.wrapping_add(relocation.offset()), plan.target.relative, None, value);
                    });
                }
            }
            Part::Got { is_relative } => {
                for (index, word, kind) in got_words(&plan.tables.slots, plan.target.relative, *is_relative) {
                    writer.put(
                        word_address(image, index),
                        kind,
                        word.is_symbolic.then_some(word.symbol),
                        word.evaluate(image),
                    );
                }
            }
            Part::Copies => {
                for symbol in plan.tables.reserved.copies.iter().copied().map(SymbolId::Global) {
                    writer.put(image.address_of(symbol), x86_64::COPY, Some(symbol), 0);
                }
            }
            Part::Symbolic(run) => {
                for word in &plan.marks.findings.symbolic[run.clone()] {
                    let place = image.layout.section(word.section).wrapping_add(word.offset);
                    writer.put(place, plan.target.absolute, Some(SymbolId::Global(word.name)), word.addend as u64);
                }
            }
        }
    }
}

fn got_words(slots: &Slots, relative: u32, is_relative: bool) -> impl Iterator<Item = (usize, &Word, u32)> {
    let relocated = slots.words.iter().enumerate().filter_map(|(index, word)| Some((index, word, word.relocation?)));
    relocated.filter(move |&(_, _, kind)| (kind == relative) == is_relative)
}

#[inline]
fn for_each_relative(plan: &Plan<'_>, section: SectionId, is_packed: bool, mut visit: impl FnMut(&Rela, Referent)) {
    let (rules, packs) = (plan.rules().in_file(section.file), plan.link.options.dynamic.pack_relative);
    rules.walk(section.index, rules.relocations(section.index), |relocation, _, referent, action| {
        if action == Action::Relative
            && is_packed == (packs && is_packable(rules.object, section.index, relocation.offset()))
        {
            visit(relocation, referent);
        }
    });
}

/// The contents of `.relr.dyn`: addresses, each followed by bitmaps of which of the next 63 words to relocate too.
pub(crate) fn pack(plan: &Plan<'_>, layout: &Layout) -> Vec<U64<LE>> {
    let in_section = |count: &RelativeCount| {
        let (start, mut places) = (layout.section(count.section), Vec::new());
        for_each_relative(plan, count.section, true, |relocation, _| {
            places.push(start.wrapping_add(relocation.offset()))
        });
        places
    };
    let mut places: Vec<u64> = plan.marks.findings.relative.par_iter().flat_map_iter(in_section).collect();
    let in_got = got_words(&plan.tables.slots, plan.target.relative, true);
    places.extend(in_got.map(|(index, ..)| layout.table(Table::Got) + 8 * index as u64));
    places.par_sort_unstable();
    let (mut words, mut places) = (Vec::new(), places.into_iter().peekable());
    while let Some(first) = places.next() {
        words.push(first);
        let mut base = first.wrapping_add(8);
        loop {
            let is_covered =
                |place: &u64| place.wrapping_sub(base) < 63 * 8 && place.wrapping_sub(base).is_multiple_of(8);
            let bitmap = std::iter::from_fn(|| places.next_if(is_covered))
                .fold(0, |bits, place| bits | 2 << ((place - base) / 8));
            if bitmap == 0 {
                break;
            }
            words.push(bitmap | 1);
            base = base.wrapping_add(63 * 8);
        }
    }
    words.into_iter().map(|word| U64::new(LE, word)).collect()
}

/// Writes dynamic relocations, with or without addends.
pub(super) struct Writer<'w> {
    cursor: Cursor<'w>,
    symbols: &'w super::DynamicSymbols,
    has_addends: bool,
}

impl<'w> Writer<'w> {
    pub fn new(image: &'w Image<'_, '_>, buffer: &'w mut [u8]) -> Self {
        let has_addends = !image.plan.link.options.dynamic.implicit_addends;
        Self { cursor: Cursor(buffer), symbols: &image.plan.tables.dynamic_symbols, has_addends }
    }

    #[inline]
    pub fn put(&mut self, place: u64, kind: u32, symbol: Option<SymbolId>, addend: u64) {
        let index = if let Some(SymbolId::Global(name)) = symbol { self.symbols.index_of(name) } else { 0 };
        let entry = elf::rela(place, kind, index, addend as i64);
        if self.has_addends { self.cursor.record(&entry) } else { self.cursor.bytes(&object::bytes_of(&entry)[..16]) }
    }
}
