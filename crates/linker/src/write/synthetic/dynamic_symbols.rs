//! Writes `.dynsym`, `.dynstr` and `.gnu.version`.

use rayon::prelude::*;

use crate::base::elf::{self, Cursor, LE, Sym};
use crate::base::ids::SymbolId;
use crate::base::parallel::Traced;
use crate::base::prefetch;
use crate::layout::Image;

/// How many names ahead are fetched from memory.
const AHEAD: usize = 12;

/// The entries are made in the order of their names, which reads all tables in sequence, and then put in their places.
pub(super) fn write_symbols(image: &Image<'_, '_>, buffer: &mut [u8]) {
    let symbols = &image.plan.synthetic.dynamic_symbols;
    let parts: Vec<_> =
        (0..symbols.string_starts.len() - 1).into_par_iter().traced().map(|part| make_part(image, part)).collect();
    let (places, _) = buffer.as_chunks_mut::<{ size_of::<Sym>() }>();
    for (entry, symbol) in symbols.unsorted.iter().zip(parts.iter().flatten()) {
        places[symbols.index_of(entry.name) as usize].copy_from_slice(object::bytes_of(symbol));
    }
}

fn make_part(image: &Image<'_, '_>, part: usize) -> Vec<Sym> {
    let symbols = &image.plan.synthetic.dynamic_symbols;
    let mut name_offset = (symbols.head.0.len() + symbols.string_starts[part]) as u32;
    let mut made = Vec::with_capacity(symbols.part(part).len());
    let entries = symbols.part(part);
    for (index, entry) in entries.iter().enumerate() {
        if let Some(later) = entries.get(index + AHEAD) {
            image.prefetch_section_of(SymbolId::Global(later.name));
        }
        let (mut symbol, _) = image.output_symbol(SymbolId::Global(entry.name));
        symbol.st_name.set(LE, name_offset);
        if symbol.st_shndx.get(LE) == elf::SHN_ABS
            && let Some(offset) = symbols.versions.shared_name(image.plan.link, entry)
        {
            symbol.st_name.set(LE, offset);
        }
        made.push(symbol);
        name_offset += entry.length + 1;
    }
    made
}

pub(super) fn write_strings(image: &Image<'_, '_>, part: usize, buffer: &mut [u8]) {
    let symbols = &image.plan.synthetic.dynamic_symbols;
    let mut cursor = Cursor(buffer);
    if part == 0 {
        return cursor.bytes(&symbols.head.0);
    }
    let entries = symbols.part(part - 1);
    for (index, entry) in entries.iter().enumerate() {
        if let Some(later) = entries.get(index + AHEAD) {
            prefetch::start_of(later.text(image.plan.link), 3);
        }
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
