//! Writes `.symtab`, `.symtab_shndx` and `.strtab`.

use crate::base::elf::{self, Cursor, LE, Sym, SymbolFields, SymbolSection};
use crate::base::ids::SymbolId;
use crate::base::prefetch;
use crate::layout::Image;
use crate::output_sections::{SymtabEntry, written_name};
use crate::synthetic::SyntheticSection;

/// How many symbols ahead are fetched from memory.
const AHEAD: usize = 12;

/// Writes a part of `.symtab`, or of the table of the section indexes that do not fit in it.
pub(super) fn write_symbols(image: &Image<'_, '_>, synthetic: SyntheticSection, part: usize, buffer: &mut [u8]) {
    let symtab = image.symbols;
    let mut cursor = Cursor(buffer);
    let mut put = |symbol: &Sym, section: u32| match synthetic {
        SyntheticSection::Symbols => cursor.record(symbol),
        _ => cursor.u32(if symbol.raw_section() == elf::SHN_XINDEX { section } else { 0 }),
    };
    if part == 0 {
        put(&elf::blank_symbol(elf::STB_LOCAL, elf::STT_NOTYPE), 0);
        for &output in &symtab.sections {
            let section = image.outputs.list[output].index;
            let mut symbol = elf::blank_symbol(elf::STB_LOCAL, elf::STT_SECTION);
            symbol.st_shndx.set(LE, SymbolSection::new(section));
            symbol.st_value.set(LE, image.layout.extents[output].address);
            put(&symbol, section);
        }
        return;
    }
    let mut name_offset = 1 + symtab.string_starts[part - 1] as u32;
    let entries = &symtab.parts[part - 1];
    for (index, entry) in entries.iter().enumerate() {
        prefetch_symbol(image, entries.get(index + 2 * AHEAD));
        if let Some(later) = entries.get(index + AHEAD) {
            image.prefetch_section_of(later.symbol);
        }
        let (mut symbol, section) = image.output_symbol(entry.symbol);
        symbol.st_name.set(LE, name_offset);
        put(&symbol, section);
        name_offset += entry.name_length + 1;
    }
}

pub(super) fn write_strings(image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
    // Part 0 is the empty string.
    let Some(part) = part.checked_sub(1) else { return };
    let link = image.plan.link;
    let mut cursor = Cursor(buffer);
    let text_of = |entry: &SymtabEntry| {
        let text = match entry.symbol {
            SymbolId::Global(name) => written_name(link, name),
            SymbolId::Local(file, index) => {
                let object = &link.files[file].object;
                object.symbol_text(&object.symbols[index as usize])
            }
        };
        &text[..entry.name_length as usize]
    };
    let entries = &image.symbols.parts[part];
    for (index, entry) in entries.iter().enumerate() {
        prefetch_symbol(image, entries.get(index + 2 * AHEAD));
        if let Some(later) = entries.get(index + AHEAD) {
            prefetch::start_of(text_of(later), 3);
        }
        cursor.string(text_of(entry));
    }
}

#[inline]
fn prefetch_symbol(image: &Image<'_, '_>, entry: Option<&SymtabEntry>) {
    if let Some(&SymtabEntry { symbol: SymbolId::Local(file, index), .. }) = entry {
        prefetch::item(image.plan.link.files[file].object.symbols, index as usize);
    }
}
