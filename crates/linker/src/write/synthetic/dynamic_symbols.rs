//! Writes `.dynsym`, `.dynstr` and `.gnu.version`.

use crate::base::elf::{self, Cursor, LE};
use crate::base::ids::SymbolId;
use crate::base::prefetch;
use crate::layout::Image;

/// In the order of their hashes, symbols come from all over the inputs. So many are fetched from memory together.
const BATCH: usize = 32;

pub(super) fn write_symbols(image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
    // Part 0 is the null symbol.
    let Some(part) = part.checked_sub(1) else { return };
    let symbols = &image.plan.synthetic.dynamic_symbols;
    let mut cursor = Cursor(buffer);
    let mut name_offset = (symbols.head.0.len() + symbols.string_starts[part]) as u32;
    for batch in symbols.part(part).chunks(BATCH) {
        for entry in batch {
            image.prefetch(entry.name);
        }
        let sections = batch.iter().map(|entry| image.plan.link.bindings.of_name[entry.name].section);
        let has_output = |section| image.output_of(section).is_some() as u8;
        prefetch::touch(sections.map(has_output));
        for entry in batch {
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
}

pub(super) fn write_strings(image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
    let symbols = &image.plan.synthetic.dynamic_symbols;
    let mut cursor = Cursor(buffer);
    if part == 0 {
        return cursor.bytes(&symbols.head.0);
    }
    for batch in symbols.part(part - 1).chunks(BATCH) {
        for entry in batch {
            prefetch::start_of(entry.text(image.plan.link), 2);
        }
        for entry in batch {
            cursor.string(entry.text(image.plan.link));
        }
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
