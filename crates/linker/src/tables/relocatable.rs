//! What `-r` and `--emit-relocs` pass on: relocations, and groups.

use super::Table;
use crate::elf::{self, Cursor, HeaderFields, Rela, RelocationFields, SymbolFields};
use crate::ids::{FileId, OutputId, SectionId, SymbolId};
use crate::image::Image;
use crate::outputs::Relocated;
use crate::plan::Plan;
use crate::relocation::Referent;

/// The relocations that a member passes on: each with its file, and its offset from the member or its table.
pub(crate) fn relocations_of<'p>(plan: &'p Plan<'_>, source: Relocated) -> Vec<(FileId, u64, &'p Rela)> {
    match source {
        Relocated::Section(section) => {
            let relocations = plan.rules().in_file(section.file).relocations(section.index).iter();
            relocations.map(|relocation| (section.file, relocation.offset(), relocation)).collect()
        }
        Relocated::Unwind(part) => plan.tables.unwind.relocations(plan, part as usize).collect(),
    }
}

/// A relocation whose symbol is gone becomes `R_*_NONE`.
pub(crate) fn write_relocations(image: &Image<'_, '_>, source: Relocated, buffer: &mut [u8]) {
    let (start, mut cursor) = match source {
        Relocated::Section(section) => (image.layout.section(section), Cursor(buffer)),
        Relocated::Unwind(_) => (image.layout.table(Table::Unwind), Cursor(buffer)),
    };
    for (file, offset, relocation) in relocations_of(image.plan, source) {
        let (place, referent) =
            (start.wrapping_add(offset), image.plan.rules().in_file(file).referent(relocation.symbol()));
        cursor.record(&match referent.and_then(|referent| translate(image, referent, relocation)) {
            Some((symbol, addend)) => elf::rela(place, relocation.kind(), symbol, addend),
            None => elf::rela(place, 0, 0, 0),
        });
    }
}

/// The output's symbol and addend for the same place.
fn translate(image: &Image<'_, '_>, referent: Referent, relocation: &Rela) -> Option<(u32, i64)> {
    match referent.symbol {
        SymbolId::Local(_, 0) => Some((0, relocation.addend())),
        SymbolId::Local(file, index)
            if image.plan.link.files[file].object.symbols[index as usize].kind() == elf::STT_SECTION =>
        {
            let output = image.output_of(referent.section)?;
            let offset =
                image.target_of(referent, relocation.addend(), 0)?.wrapping_sub(image.layout.extents[output].address);
            Some((image.symbols.index_of_section(output)?, offset as i64))
        }
        symbol => Some((image.symbols.index_of(symbol)?, relocation.addend())),
    }
}

/// `members` are the group's output sections.
pub(crate) fn write_group(image: &Image<'_, '_>, group: SectionId, members: &[OutputId], buffer: &mut [u8]) {
    let (link, mut cursor) = (image.plan.link, Cursor(buffer));
    cursor.bytes(&link.files[group.file].object.raw_contents(link.header(group))[..4]);
    members.iter().for_each(|&member| cursor.u32(image.outputs.list[member].index));
}

/// The index of a group's signature in the output's symbol table.
pub(crate) fn signature_of(image: &Image<'_, '_>, group: SectionId) -> u32 {
    let referent = image.plan.rules().in_file(group.file).referent(image.plan.link.header(group).info());
    referent.and_then(|referent| translate(image, referent, &elf::rela(0, 0, 0, 0))).map_or(0, |(symbol, _)| symbol)
}
