//! The sections that the linker makes. Each is planned, which gives its size, and later written.
//!
//! A large table comes in parts, which are written in parallel like input sections.

pub(crate) mod dynamic;
mod dynamic_relocations;
mod dynamic_symbols;
pub(crate) mod gdb_index;
mod hashes;
mod kinds;
pub(crate) mod notes;
pub(crate) mod relocatable;
mod reserved;
mod slots;
mod symbol_entries;
mod symbols;
mod unwind;
mod versions;

pub(crate) use self::dynamic_relocations::{DynamicRelocations, pack};
pub(crate) use self::dynamic_symbols::DynamicSymbols;
pub(crate) use self::kinds::Table;
pub(crate) use self::reserved::Reserved;
pub(crate) use self::slots::Slots;
pub(crate) use self::symbols::SymbolTable;
pub(crate) use self::unwind::Unwind;
use crate::diagnostics::{Diagnostics, Result};
use crate::image::Image;
use crate::mark::Marks;
use crate::relocation::Rules;
use crate::write::Outcome;
use crate::x86_64::Properties;

/// How many entries of a table make one part.
const PART_ENTRIES: usize = 8192;

#[derive(Default)]
pub(crate) struct Tables {
    pub unwind: Unwind,
    pub reserved: Reserved,
    pub slots: Slots,
    pub dynamic_symbols: DynamicSymbols,
    pub dynamic_relocations: DynamicRelocations,
    /// The tables whose bytes are known already.
    finished: Vec<(Table, Vec<u8>)>,
}

impl Tables {
    pub fn new(rules: Rules<'_, '_>, marks: &Marks, found: &mut Diagnostics) -> Result<Self> {
        let _span = tracing::info_span!("allocate").entered();
        let (link, options) = (rules.link, rules.link.options);
        let objects = link.resolution.objects.iter().filter(|_| rules.target.is_host());
        let properties = objects.map(|&file| (&link.files[file].input.name, rules.sections.of_file[file].properties));
        let properties = Properties::merge(options, properties, found);
        let mut tables = Self { finished: notes::fixed_contents(link, properties), ..Self::default() };
        if options.is_relocatable() {
            return found.check().map(|()| tables);
        }
        tables.reserved = Reserved::new(link, marks, found);
        let (unwind, (slots, dynamic_symbols)) = rayon::join(
            || Unwind::new(rules, marks),
            || {
                rayon::join(
                    || Slots::new(rules, marks, properties),
                    || DynamicSymbols::new(link, marks, &tables.reserved),
                )
            },
        );
        (tables.unwind, tables.slots, tables.dynamic_symbols) = (unwind, slots, dynamic_symbols?);
        tables.dynamic_relocations = DynamicRelocations::new(rules, marks, &tables.slots, &tables.reserved);
        tables.finished.extend(tables.dynamic_symbols.versions.take_contents());
        found.check().map(|()| tables)
    }

    /// The sizes of a table's parts; none if the output does not have it. Layout sets those given as 0 here.
    pub fn part_sizes(&self, table: Table, rules: Rules<'_, '_>) -> Vec<u64> {
        let (options, is_dynamic) = (rules.link.options, rules.link.bindings.is_dynamic);
        let one = |size: u64| if size == 0 { Vec::new() } else { vec![size] };
        let sized_later = |is_present: bool| if is_present { vec![0] } else { Vec::new() };
        if let Some((_, bytes)) = self.finished.iter().find(|(finished, _)| *finished == table) {
            return vec![bytes.len() as u64];
        }
        match table {
            Table::DynamicSymbols
            | Table::DynamicStrings
            | Table::SymbolVersions
            | Table::GnuHash
            | Table::SysvHash
                if is_dynamic =>
            {
                self.dynamic_symbols.part_sizes(table, options)
            }
            Table::DynamicRelocations => self.dynamic_relocations.part_sizes(),
            Table::PackedRelocations => sized_later(self.dynamic_relocations.has_packed),
            Table::Dynamic => sized_later(is_dynamic),
            Table::Unwind => self.unwind.part_sizes(),
            Table::UnwindHeader if options.sections.eh_frame_header => one(self.unwind.header_size()),
            Table::Got | Table::GotPlt | Table::Plt | Table::TrackedPlt | Table::PltRelocations => {
                one(self.slots.size(table, options))
            }
            _ => self.reserved.extent(table).map(|(size, _)| size).into_iter().collect(),
        }
    }
}

/// Writes one part of a table into a buffer of zeros.
pub(crate) fn write(image: &Image<'_, '_>, table: Table, part: usize, buffer: &mut [u8], outcome: &mut Outcome) {
    let tables = &image.plan.tables;
    if let Some((_, bytes)) = tables.finished.iter().find(|(finished, _)| *finished == table) {
        return buffer.copy_from_slice(bytes);
    }
    match table {
        Table::DynamicSymbols => tables.dynamic_symbols.write_symbols(image, part, buffer),
        Table::DynamicStrings => tables.dynamic_symbols.write_strings(image.plan.link, part, buffer),
        Table::SymbolVersions => tables.dynamic_symbols.versions.write_indexes(buffer),
        Table::GnuHash => hashes::write_gnu(&tables.dynamic_symbols, buffer),
        Table::SysvHash => hashes::write_sysv(&tables.dynamic_symbols, image.plan.link, buffer),
        Table::DynamicRelocations => tables.dynamic_relocations.write(image, part, buffer),
        Table::PackedRelocations => buffer.copy_from_slice(object::bytes_of_slice(&image.layout.packed_relocations)),
        Table::Dynamic => dynamic::write(image, buffer),
        Table::Unwind => tables.unwind.write(image, part, buffer, outcome),
        Table::UnwindHeader => tables.unwind.write_header(image, buffer, outcome),
        Table::Got => tables.slots.write_got(image, buffer),
        Table::GotPlt => tables.slots.write_got_plt(image, buffer),
        Table::Plt | Table::TrackedPlt => tables.slots.write_plt(image, table, buffer, outcome),
        Table::PltRelocations => tables.slots.write_plt_relocations(image, buffer),
        Table::Symbols | Table::SymbolSectionIndexes => image.symbols.write_symbols(image, table, part, buffer),
        Table::Strings => image.symbols.write_strings(image.plan.link, part, buffer),
        Table::SectionNames => buffer.copy_from_slice(&image.outputs.names),
        // The rest only reserve zeros.
        _ => {}
    }
}
