//! Applies relocations to a section that has just been copied.

mod applier;
mod unallocated;

use self::applier::RelocationApplier;
pub(crate) use self::unallocated::{apply_to_unallocated, write_tombstones};
use super::outcome::{ApplyError, FillOutcome, WriteError};
use crate::base::elf::{RelocationFields, SymbolFields};
use crate::base::ids::{SectionId, SymbolId};
use crate::base::prefetch;
use crate::layout::Image;
use crate::sections::split_stack::SplitStackEdit;
use crate::sections::{EhRecord, FileScanner};
use crate::target::RelocationExpression;

#[inline]
pub(super) fn apply_to_allocated(
    image: &Image<'_, '_>,
    scanner: &FileScanner<'_, '_>,
    index: u32,
    buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    let section = SectionId { file: scanner.file, index };
    let relocations = scanner.relocations(index);
    if !relocations.is_empty() {
        let addresses = image.plain_addresses(scanner.file);
        for address in relocations.iter().take(64).filter_map(|relocation| addresses.get(relocation.symbol())) {
            prefetch::value(address);
        }
        let mut applier =
            RelocationApplier { image, section, buffer, start: 0, address: image.layout.section(section), outcome };
        applier.apply_all(scanner, relocations);
        if scanner.sections.splits_stack {
            edit_split_stack(&mut applier, scanner);
        }
    }
}

#[cold]
fn edit_split_stack(applier: &mut RelocationApplier<'_, '_, '_>, scanner: &FileScanner<'_, '_>) {
    let plan = applier.image.plan;
    for edit in plan.split_stack.get(&applier.section).into_iter().flatten() {
        match edit {
            SplitStackEdit::Prologue(function, edit) => {
                applier.buffer[*function as usize + edit.offset..][..edit.bytes.len()].copy_from_slice(&edit.bytes);
            }
            SplitStackEdit::Redirect(index, name) => {
                let relocation = &scanner.relocations(applier.section.index)[*index];
                let kind = plan.target.relocation(relocation.kind());
                if matches!(kind.formula, RelocationExpression::PcRelative | RelocationExpression::PltPcRelative) {
                    applier.apply_direct(relocation, kind, plan.scanner().target_of(SymbolId::Global(*name)));
                } else {
                    let place = plan.link.describe(applier.section);
                    applier.outcome.fail(WriteError::Other(format!("{place}: __morestack must be called directly")));
                }
            }
        }
    }
}

pub(crate) fn eh_frame_record(
    image: &Image<'_, '_>,
    scanner: &FileScanner<'_, '_>,
    record: &EhRecord,
    is_fde: bool,
    address: u64,
    buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    let section = SectionId { file: scanner.file, index: record.section };
    let mut applier = RelocationApplier { image, section, buffer, start: record.offset.into(), address, outcome };
    let relocations = &scanner.relocations(record.section)[record.relocations()];
    let (function, others) = relocations.split_at(if is_fde { 1 } else { 0 });
    if let [relocation] = function {
        let kind = image.plan.target.relocation(relocation.kind());
        let start = function_of(image, scanner, record);
        match kind.formula {
            RelocationExpression::PcRelative => applier.store(relocation, kind.field, start, applier.place(relocation)),
            RelocationExpression::Absolute if !image.plan.link.options.is_position_independent() => {
                applier.store(relocation, kind.field, start, 0)
            }
            _ => applier.fail(relocation, ApplyError::NotRelative),
        }
    }
    if !others.is_empty() {
        applier.apply_all(scanner, others);
    }
}

/// The address of the code that an FDE describes: this file's own copy, whichever file's definition won.
#[inline]
pub(crate) fn function_of(image: &Image<'_, '_>, scanner: &FileScanner<'_, '_>, fde: &EhRecord) -> u64 {
    let relocation = &scanner.relocations(fde.section)[fde.relocations().start];
    if relocation.symbol() < scanner.object.first_global
        && let Some(address) = image.plain_addresses(scanner.file)[relocation.symbol()].get()
    {
        return address.wrapping_add_signed(relocation.addend());
    }
    let symbol = &scanner.object.symbols[relocation.symbol()];
    let section = SectionId::new(scanner.file, scanner.object.section_of(relocation.symbol(), symbol));
    image.layout.section(section).wrapping_add(symbol.value()).wrapping_add_signed(relocation.addend())
}
