//! Writes the synthetic sections, with one file for each kind.

mod dynamic;
mod dynamic_relocations;
mod dynamic_symbols;
mod eh_frame;
pub(crate) mod gdb_index;
mod got_plt;
mod hashes;
pub(crate) mod relocatable;
mod symbol_entries;
mod symtab;

use super::outcome::Outcome;
use crate::layout::Image;
use crate::synthetic::Table;

/// Writes one part of a synthetic section into a buffer of zeros.
pub(super) fn write_synthetic(
    image: &Image<'_, '_>,
    table: Table,
    part: usize,
    buffer: &mut [u8],
    outcome: &mut Outcome,
) {
    let tables = &image.plan.tables;
    if let Some(bytes) = tables.fixed_contents(table) {
        return buffer.copy_from_slice(bytes);
    }
    match table {
        Table::DynamicSymbols => dynamic_symbols::write_symbols(image, part, buffer),
        Table::DynamicStrings => dynamic_symbols::write_strings(image, part, buffer),
        Table::SymbolVersions => dynamic_symbols::write_versions(image, buffer),
        Table::GnuHash => hashes::write_gnu(&tables.dynamic_symbols, buffer),
        Table::SysvHash => hashes::write_sysv(&tables.dynamic_symbols, image.plan.link, buffer),
        Table::DynamicRelocations => dynamic_relocations::write(image, part, buffer),
        Table::PackedRelocations => buffer.copy_from_slice(object::bytes_of_slice(&image.layout.packed_relocations)),
        Table::Dynamic => dynamic::write(image, buffer),
        Table::Unwind => eh_frame::write(image, part, buffer, outcome),
        Table::UnwindHeader => eh_frame::write_header(image, buffer, outcome),
        Table::Got => got_plt::write_got(image, buffer),
        Table::GotPlt => got_plt::write_got_plt(image, buffer),
        Table::Plt | Table::TrackedPlt => got_plt::write_plt(image, table, buffer, outcome),
        Table::PltRelocations => got_plt::write_relocations(image, buffer),
        Table::Symbols | Table::SymbolSectionIndexes => symtab::write_symbols(image, table, part, buffer),
        Table::Strings => symtab::write_strings(image, part, buffer),
        Table::SectionNames => buffer.copy_from_slice(&image.outputs.names),
        // The rest only reserve zeros.
        _ => {}
    }
}
