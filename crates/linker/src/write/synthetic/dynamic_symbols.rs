//! Writes `.dynsym`, `.dynstr` and `.gnu.version`.

use crate::base::elf::{self, Cursor, LE};
use crate::base::ids::SymbolId;
use crate::layout::Image;

pub(super) fn write_symbols(image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
    // Part 0 is the null symbol.
    let Some(part) = part.checked_sub(1) else { return };
    let symbols = &image.plan.synthetic.dynamic_symbols;
    let mut cursor = Cursor(buffer);
    let mut name_offset = (symbols.head.0.len() + symbols.string_starts[part]) as u32;
    for entry in symbols.part(part) {
        let (mut symbol, _) = image.output_symbol(SymbolId::Global(entry.name));
        symbol.st_name.set(LE, name_offset);
        if symbol.st_shndx.get(LE) == elf::SHN_ABS
            && let Some(offset) = symbols.versions.shared_name(image.plan.link, entry)
        {
            symbol.st_name.set(LE, offset);
        }
        cursor.record(&symbol);
        name_offset += entry.length + 1;
    }
}

pub(super) fn write_strings(image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
    let symbols = &image.plan.synthetic.dynamic_symbols;
    let mut cursor = Cursor(buffer);
    if part == 0 {
        return cursor.bytes(&symbols.head.0);
    }
    for entry in symbols.part(part - 1) {
        cursor.string(entry.text(image.plan.link));
    }
}

pub(super) fn write_versions(image: &Image<'_, '_>, buffer: &mut [u8]) {
    let mut cursor = Cursor(buffer);
    // The null symbol has no version.
    cursor.bytes(&[0, 0]);
    for index in &image.plan.synthetic.dynamic_symbols.versions.indexes {
        cursor.bytes(&index.to_le_bytes());
    }
}
