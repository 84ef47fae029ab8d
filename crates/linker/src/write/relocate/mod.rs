//! Applies relocations to a section that has just been copied.

mod applier;
mod unallocated;

use self::applier::Applier;
pub(crate) use self::unallocated::apply_to_unallocated;
use super::outcome::{Cause, Outcome};
use crate::base::elf::{RelocationFields, SymbolFields};
use crate::base::ids::SectionId;
use crate::layout::Image;
use crate::sections::{FileRules, Record};
use crate::target::Formula;

#[inline]
pub(super) fn apply_to_allocated(
    image: &Image<'_, '_>,
    rules: &FileRules<'_, '_>,
    index: u32,
    buffer: &mut [u8],
    outcome: &mut Outcome,
) {
    let section = SectionId { file: rules.file, index };
    let relocations = rules.relocations(index);
    if !relocations.is_empty() {
        image.warm(rules, relocations);
        let mut applier = Applier { image, section, buffer, start: 0, address: image.layout.section(section), outcome };
        applier.apply_all(rules, relocations);
    }
}

pub(crate) fn unwind_record(
    image: &Image<'_, '_>,
    rules: &FileRules<'_, '_>,
    record: &Record,
    is_fde: bool,
    address: u64,
    buffer: &mut [u8],
    outcome: &mut Outcome,
) {
    let section = SectionId { file: rules.file, index: record.section };
    let mut applier = Applier { image, section, buffer, start: record.offset.into(), address, outcome };
    let relocations = &rules.relocations(record.section)[record.relocations()];
    let (function, others) = relocations.split_at(if is_fde { 1 } else { 0 });
    if let [relocation] = function {
        let kind = image.plan.target.relocation(relocation.kind());
        let start = function_of(image, rules, record);
        match kind.formula {
            Formula::PcRelative => applier.store(relocation, kind.field, start, applier.place(relocation)),
            Formula::Absolute if !image.plan.link.options.is_position_independent() => {
                applier.store(relocation, kind.field, start, 0)
            }
            _ => applier.fail(relocation, Cause::NotRelative),
        }
    }
    if !others.is_empty() {
        applier.apply_all(rules, others);
    }
}

/// The address of the code that an FDE describes: this file's own copy, whichever file's definition won.
#[inline]
pub(crate) fn function_of(image: &Image<'_, '_>, rules: &FileRules<'_, '_>, fde: &Record) -> u64 {
    let relocation = &rules.relocations(fde.section)[fde.relocations().start];
    let symbol = &rules.object.symbols[relocation.symbol()];
    let section = SectionId::new(rules.file, rules.object.section_of(relocation.symbol(), symbol));
    image.layout.section(section).wrapping_add(symbol.value()).wrapping_add_signed(relocation.addend())
}
