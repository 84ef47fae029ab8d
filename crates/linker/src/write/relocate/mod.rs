//! Applies relocations to a section that has just been copied.

mod applier;
mod unallocated;

use self::applier::RelocationApplier;
pub(crate) use self::unallocated::{apply_to_unallocated, write_tombstones};
use super::outcome::{ApplyError, FillOutcome, WriteError};
use crate::base::elf::{Rela, RelocationFields, SymbolFields};
use crate::base::ids::{SectionId, SymbolId};
use crate::layout::Image;
use crate::sections::split_stack::SplitStackEdit;
use crate::sections::{EhRecord, FUNCTION_FIELD, Fde, FileScanner};
use crate::target::{RelocationExpression, RelocationField};

/// `address` is that of the section.
#[inline]
pub(super) fn apply_to_allocated(
    image: &Image<'_, '_>,
    scanner: &FileScanner<'_, '_>,
    index: u32,
    address: u64,
    buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    let section = SectionId { file: scanner.file, index };
    let relocations = scanner.relocations(index);
    if !relocations.is_empty() {
        let mut applier = RelocationApplier { image, section, buffer, start: 0, address, outcome };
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
                if kind.formula.is_relative_to_place() {
                    applier.apply_direct(relocation, kind, plan.scanner().target_of(SymbolId::Global(*name)));
                } else {
                    let place = plan.link.describe(applier.section);
                    applier.outcome.fail(WriteError::Other(format!("{place}: __morestack must be called directly")));
                }
            }
        }
    }
}

/// `fde` is the record again, unless that is a CIE.
#[inline]
pub(crate) fn eh_frame_record(
    image: &Image<'_, '_>,
    scanner: &FileScanner<'_, '_>,
    record: &EhRecord,
    fde: Option<&Fde>,
    address: u64,
    buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    let section = SectionId { file: scanner.file, index: record.section };
    let mut applier = RelocationApplier { image, section, buffer, start: record.offset.into(), address, outcome };
    let mut relocations = &scanner.relocations(record.section)[record.relocations()];
    if let Some(fde) = fde {
        store_function(&mut applier, &relocations[0], fde, function_of(image, scanner, fde));
        relocations = &relocations[1..];
    }
    if !relocations.is_empty() {
        applier.apply_all(scanner, relocations);
    }
}

#[inline]
fn store_function(applier: &mut RelocationApplier<'_, '_, '_>, relocation: &Rela, fde: &Fde, function: u64) {
    let distance = function.wrapping_sub(applier.address.wrapping_add(FUNCTION_FIELD.into()));
    if fde.usual_start.is_some()
        && function < applier.image.first_late_address
        && RelocationField::Signed32.store(applier.buffer, FUNCTION_FIELD.into(), distance).is_ok()
    {
        return;
    }
    let plan = applier.image.plan;
    let kind = plan.target.relocation(relocation.kind());
    match kind.formula {
        RelocationExpression::PcRelative => applier.store(relocation, kind.field, function, applier.place(relocation)),
        RelocationExpression::Absolute if !plan.link.options.is_position_independent() => {
            applier.store(relocation, kind.field, function, 0)
        }
        _ => applier.fail(relocation, ApplyError::NotRelative),
    }
}

/// The address of the code that an FDE describes: this file's own copy, whichever file's definition won.
#[inline]
pub(crate) fn function_of(image: &Image<'_, '_>, scanner: &FileScanner<'_, '_>, fde: &Fde) -> u64 {
    let unusual_start = || {
        let relocation = &scanner.relocations(fde.record.section)[fde.record.relocations().start];
        scanner.object.symbols[relocation.symbol()].value().wrapping_add_signed(relocation.addend())
    };
    let section = image.layout.section(SectionId { file: scanner.file, index: fde.function });
    section.wrapping_add(fde.usual_start.map_or_else(unusual_start, u64::from))
}
