//! Relocates debug information and the like, which needs no slots and may refer to what was dropped.

use super::applier::RelocationApplier;
use crate::base::elf::{Rela, RelocationFields, STT_SECTION, Sym, SymbolFields};
use crate::base::glob::Glob;
use crate::base::ids::SectionId;
use crate::base::prefetch;
use crate::layout::{Image, PlainValue};
use crate::resolve::SymbolFlags;
use crate::sections::{FileScanner, PlainUses, SectionPieces, SectionRole};
use crate::target::{RelocationExpression, RelocationField, Target};
use crate::write::outcome::{ApplyError, FillOutcome};

/// A section symbol of a merged section.
#[derive(Clone, Copy)]
struct MergedTarget<'r> {
    /// Its index in the file's symbol table.
    symbol: usize,
    pieces: &'r SectionPieces<'r>,
    /// The address of the section's pool.
    pool: u64,
}

pub(crate) fn apply_to_unallocated(
    image: &Image<'_, '_>,
    scanner: &FileScanner<'_, '_>,
    index: u32,
    buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    let plan = image.plan;
    let section = SectionId { file: scanner.file, index };
    let relocations = scanner.relocations(index);
    if relocations.is_empty() {
        return;
    }
    let name = scanner.object.name(plan.link.header(section));
    let tombstone = tombstone(image, name);
    let keeps_folded = name == b".debug_line" || !name.starts_with(b".debug");
    let mut applier =
        RelocationApplier { image, section, buffer, start: 0, address: image.layout.section(section), outcome };
    // Most relocations of `.debug_info` are to `.debug_str`, so the last such symbol is kept at hand.
    let mut strings: Option<MergedTarget<'_>> = None;
    let values = image.plain_values(scanner.file);
    let mut rest = relocations.iter();
    while let Some(relocation) =
        rest.nth(apply_plain(plan.target, rest.as_slice(), values, strings, tombstone, applier.buffer))
    {
        let kind = plan.target.relocation(relocation.kind());
        let Some(target) = scanner.target_of(relocation.symbol()) else {
            applier.fail(relocation, ApplyError::Unsupported);
            continue;
        };
        let is_gone = if target.section.is_none() {
            target.flags.contains(SymbolFlags::UNDEFINED) && kind.formula == RelocationExpression::Absolute
        } else if keeps_folded {
            !plan.is_kept(target.section)
        } else {
            !plan.marks.is_live(target.section)
        };
        let is_whole_section = |symbol: &Sym| symbol.kind() == STT_SECTION && symbol.value() == 0;
        if !is_gone
            && target.section.is_some()
            && plan.sections[target.section].role.contains(SectionRole::MERGED)
            && !plan.sections[target.section].role.contains(SectionRole::ALLOCATED)
            && scanner.object.symbols.get(relocation.symbol()).is_some_and(is_whole_section)
        {
            let pieces = plan.merged.pieces(target.section.file, plan.sections[target.section].side_index);
            let pool = image.layout.section(target.section);
            strings = Some(MergedTarget { symbol: relocation.symbol(), pieces, pool });
        }
        match kind.formula {
            RelocationExpression::None => {}
            _ if is_gone => store_tombstone(&mut applier, relocation, kind.field, tombstone),
            RelocationExpression::Absolute
            | RelocationExpression::TlsModuleOffset
            | RelocationExpression::Size
            | RelocationExpression::PcRelative
            | RelocationExpression::PltPcRelative
            | RelocationExpression::GotRelative
            | RelocationExpression::GotBasePcRelative
            | RelocationExpression::TlsLocalExec => applier.apply_direct(relocation, kind, target),
            _ => applier.fail(relocation, ApplyError::Unsupported),
        }
    }
}

/// Applies absolute relocations until one needs more than the tables given here, or fails. Gives how many that were.
#[inline(never)]
fn apply_plain(
    target: &Target,
    relocations: &[Rela],
    values: &[PlainValue],
    strings: Option<MergedTarget<'_>>,
    tombstone: u64,
    buffer: &mut [u8],
) -> usize {
    let mut apply = |index: usize, relocation: &Rela| {
        prefetch::item(relocations, index + 64);
        let kind = target.relocation(relocation.kind());
        if kind.formula != RelocationExpression::Absolute {
            return None;
        }
        let value = match strings {
            Some(MergedTarget { symbol, pieces, pool }) if symbol == relocation.symbol() => {
                pool.wrapping_add(pieces.locate_in_turn(relocation.addend() as u64)?.into())
            }
            _ => match *values.get(relocation.symbol())? {
                PlainValue::DROPPED => tombstone,
                value => value.serving(PlainUses::WORD)?.wrapping_add_signed(relocation.addend()),
            },
        };
        // Two comparisons are predicted better than the jump through a table of all fields.
        if kind.field == RelocationField::Unsigned32 {
            RelocationField::Unsigned32.store(buffer, relocation.offset(), value).ok()
        } else if kind.field == RelocationField::Word64 {
            RelocationField::Word64.store(buffer, relocation.offset(), value).ok()
        } else {
            None
        }
    };
    relocations.iter().enumerate().take_while(|&(index, relocation)| apply(index, relocation).is_some()).count()
}

/// A tombstone is cut to fit, and is no overflow.
fn store_tombstone(applier: &mut RelocationApplier<'_, '_, '_>, relocation: &Rela, field: RelocationField, value: u64) {
    applier.store(relocation, if field.width() == 4 { RelocationField::Low32 } else { field }, value, 0);
}

/// For `-r`, which drops the relocations that lead to a dropped section, so that no later link could mark them.
pub(crate) fn write_tombstones(image: &Image<'_, '_>, scanner: &FileScanner<'_, '_>, index: u32, buffer: &mut [u8]) {
    let plan = image.plan;
    let tombstone = tombstone(image, scanner.object.name(&scanner.object.headers[index as usize]));
    if tombstone == 0 {
        return;
    }
    for relocation in scanner.relocations(index) {
        if relocation.symbol() < scanner.object.first_global
            && let Some(target) = scanner.target_of(relocation.symbol())
            && target.section.is_some()
            && !plan.is_kept(target.section)
        {
            let width = plan.target.relocation(relocation.kind()).field.width();
            let field = buffer.get_mut(relocation.offset() as usize..).and_then(|rest| rest.get_mut(..width));
            if let Some(field) = field {
                field.copy_from_slice(&tombstone.to_le_bytes()[..width]);
            }
        }
    }
}

/// What stands for the address of something that was dropped. In the two old lists, 0 would end the list.
fn tombstone(image: &Image<'_, '_>, section: &[u8]) -> u64 {
    let stated = image.plan.link.options.sections.tombstones.iter().rfind(|(glob, _)| Glob::new(glob).matches(section));
    match (stated, section) {
        (Some(&(_, value)), _) => value,
        (_, b".debug_loc" | b".debug_ranges") => 1,
        (_, b".debug_names") => u64::MAX,
        _ => 0,
    }
}
