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

use super::outcome::FillOutcome;
use crate::layout::Image;
use crate::synthetic::SyntheticSection;

/// Whether a part of one of the large sections needs no zeros to start from.
pub(super) fn sets_every_byte(synthetic: SyntheticSection, part: u32) -> bool {
    use SyntheticSection::{DynamicRelocations, DynamicStrings, Strings, Symbols};
    part > 0 && matches!(synthetic, DynamicRelocations | DynamicStrings | Symbols | Strings)
}

/// Writes one part of a synthetic section into a buffer of zeros, unless it [`sets_every_byte`].
pub(super) fn write_synthetic(
    image: &Image<'_, '_>,
    synthetic: SyntheticSection,
    part: usize,
    buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    let planned = &image.plan.synthetic;
    if let Some(bytes) = planned.fixed_contents(synthetic) {
        return buffer.copy_from_slice(bytes);
    }
    match synthetic {
        SyntheticSection::DynamicSymbols => dynamic_symbols::write_symbols(image, buffer),
        SyntheticSection::DynamicStrings => dynamic_symbols::write_strings(image, part, buffer),
        SyntheticSection::SymbolVersions => dynamic_symbols::write_versions(image, buffer),
        SyntheticSection::GnuHash => hashes::write_gnu(&planned.dynamic_symbols, buffer),
        SyntheticSection::SysvHash => hashes::write_sysv(&planned.dynamic_symbols, image.plan.link, buffer),
        SyntheticSection::DynamicRelocations => dynamic_relocations::write(image, part, buffer),
        SyntheticSection::PackedRelocations => {
            buffer.copy_from_slice(object::bytes_of_slice(&image.layout.packed_relocations))
        }
        SyntheticSection::Dynamic => dynamic::write(image, buffer),
        SyntheticSection::EhFrame => eh_frame::write(image, part, buffer, outcome),
        SyntheticSection::EhFrameHeader => eh_frame::write_header(image, buffer, outcome),
        SyntheticSection::Got => got_plt::write_got(image, buffer),
        SyntheticSection::GotPlt => got_plt::write_got_plt(image, buffer),
        SyntheticSection::Plt | SyntheticSection::PltSec => got_plt::write_plt(image, synthetic, buffer, outcome),
        SyntheticSection::PltRelocations => got_plt::write_relocations(image, buffer),
        SyntheticSection::Symbols | SyntheticSection::SymbolSectionIndexes => {
            symtab::write_symbols(image, synthetic, part, buffer)
        }
        SyntheticSection::Strings => symtab::write_strings(image, part, buffer),
        SyntheticSection::SectionNames => buffer.copy_from_slice(&image.outputs.names),
        // The rest only reserve zeros.
        _ => {}
    }
}
