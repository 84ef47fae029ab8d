//! What `-r` and `--emit-relocs` pass on: relocations, and groups.

use crate::base::elf::{self, Cursor, HeaderFields, RelocationFields, SymbolFields};
use crate::base::ids::{OutputSectionId, SectionId, SymbolId};
use crate::layout::Image;
use crate::output_sections::{KeptRelocation, RelocatedMember, kept_relocations};
use crate::sections::RelocationTarget;
use crate::synthetic::SyntheticSection;

/// A relocation whose symbol is gone becomes `R_*_NONE`.
pub(crate) fn write_relocations(image: &Image<'_, '_>, source: RelocatedMember, buffer: &mut [u8]) {
    let start = match source {
        RelocatedMember::Section(section) => image.layout.section(section),
        RelocatedMember::EhFrame(_) => image.layout.synthetic_address(SyntheticSection::EhFrame),
    };
    let mut cursor = Cursor(buffer);
    for KeptRelocation { file, offset, relocation } in kept_relocations(image.plan, source) {
        let place = start.wrapping_add(offset);
        let target = image.plan.scanner().in_file(file).target_of(relocation.symbol());
        let entry = match target.and_then(|target| translate(image, target, relocation.addend())) {
            Some((symbol, addend)) => elf::rela(place, relocation.kind(), symbol, addend),
            None => elf::rela(place, 0, 0, 0),
        };
        cursor.record(&entry);
    }
}

/// The index of the output's symbol, and the addend, that lead to the same place.
fn translate(image: &Image<'_, '_>, target: RelocationTarget, addend: i64) -> Option<(u32, i64)> {
    if let SymbolId::Local(file, index) = target.symbol {
        if index == 0 {
            return Some((0, addend));
        }
        if image.plan.link.files[file].object.symbols[index as usize].kind() == elf::STT_SECTION {
            let output = image.output_of(target.section)?;
            let offset = image.target_address(target, addend, 0)?.wrapping_sub(image.layout.extents[output].address);
            return Some((image.symbols.index_of_section(output)?, offset as i64));
        }
    }
    Some((image.symbols.index_of(target.symbol)?, addend))
}

/// `members` are the group's output sections.
pub(crate) fn write_group(image: &Image<'_, '_>, group: SectionId, members: &[OutputSectionId], buffer: &mut [u8]) {
    let link = image.plan.link;
    let mut cursor = Cursor(buffer);
    cursor.bytes(&link.files[group.file].object.raw_contents(link.header(group))[..4]);
    for &member in members.iter() {
        cursor.u32(image.outputs.list[member].index);
    }
}

/// The index of a group's signature in the output's symbol table.
pub(crate) fn signature_of(image: &Image<'_, '_>, group: SectionId) -> u32 {
    let target = image.plan.scanner().in_file(group.file).target_of(image.plan.link.header(group).info());
    target.and_then(|target| translate(image, target, 0)).map_or(0, |(symbol, _)| symbol)
}
