//! Finds the bundles in the `.hip_fatbin` of an object or a linked file.

use object::SectionIndex;
use object::read::elf::{Rela, SectionHeader, Sym};
use offld_bundler::StoredBundle;
use offld_bundler::fat_binary::{Obstacle, find_bundles};
use offld_linker::{Diagnostics, Input, Result};

use crate::support::elf::{LE, Relocation, Section, Sections};
use crate::support::errors::locate;

const WRAPPER_SIZE: usize = 24;
const WRAPPER_POINTER_OFFSET: usize = 8;

/// The bundles of `section`, whose bytes are `contents`. Their offsets count from the start of the file.
pub(super) fn bundles<'a>(
    input: &Input<'a>,
    sections: &Sections<'a>,
    section: &Section,
    contents: &'a [u8],
    warnings: &mut Diagnostics,
) -> Result<Vec<StoredBundle<'a>>> {
    // Size fields nearly always lead through the section, which spares reading every relocation of a library.
    let mut found = find_bundles(contents, &[], &[]);
    if found.is_err() {
        found = match wrapper_pointers(input.bytes, sections, section) {
            Ok(pointers) => find_bundles(contents, &pointers, &[]),
            Err(error) => Err(Obstacle::Unknown(error.to_string())),
        };
    }
    match found {
        Ok(mut bundles) => {
            for bundle in &mut bundles {
                bundle.offset += section.sh_offset(LE) as usize;
            }
            Ok(bundles)
        }
        Err(Obstacle::Damaged(error)) => Err(locate(input, contents, error)),
        Err(Obstacle::Unknown(why)) => {
            warnings.add_warning(format!("{}: .hip_fatbin is not understood: {why}", input.name));
            Ok(Vec::new())
        }
    }
}

/// The offsets in `fat_binary` that the wrappers of an object or a linked file lead to, ascending.
fn wrapper_pointers(bytes: &[u8], sections: &Sections<'_>, fat_binary: &Section) -> object::Result<Vec<u64>> {
    let Some((wrappers_index, wrappers)) = sections.section_by_name(LE, b".hipFatBinSegment") else {
        return Ok(Vec::new());
    };
    // A pointer is what the wrapper stores, unless a relocation replaces that.
    let mut addresses: Vec<_> = wrappers.data(LE, bytes)?.chunks(WRAPPER_SIZE).map(stored_pointer).collect();
    for section in sections.iter() {
        let is_dynamic = section.sh_info(LE) == 0;
        if !is_dynamic && section.info_link(LE) != wrappers_index {
            continue;
        }
        let Some((relocations, symbol_table)) = section.rela(LE, bytes)? else { continue };
        for relocation in relocations {
            let place = relocation.r_offset(LE).wrapping_sub(wrappers.sh_addr(LE)) as usize;
            if let Some(address) = addresses.get_mut(place / WRAPPER_SIZE) {
                *address = relocated_pointer(bytes, sections, symbol_table, relocation, fat_binary)?;
            }
        }
    }
    let mut offsets = Vec::new();
    for address in addresses.into_iter().flatten() {
        if let Some(offset) = address.checked_sub(fat_binary.sh_addr(LE))
            && offset < fat_binary.sh_size(LE)
        {
            offsets.push(offset);
        }
    }
    offsets.sort_unstable();
    offsets.dedup();
    Ok(offsets)
}

fn stored_pointer(wrapper: &[u8]) -> Option<u64> {
    let field = wrapper.get(WRAPPER_POINTER_OFFSET..)?.first_chunk()?;
    Some(u64::from_le_bytes(*field))
}

/// The address that `relocation` gives; `None` if its symbol lies outside `fat_binary`.
fn relocated_pointer(
    bytes: &[u8],
    sections: &Sections<'_>,
    symbol_table: SectionIndex,
    relocation: &Relocation,
    fat_binary: &Section,
) -> object::Result<Option<u64>> {
    let addend = relocation.r_addend(LE) as u64;
    let Some(index) = relocation.symbol(LE, false) else { return Ok(Some(addend)) };
    let symbols = sections.symbol_table_by_index(LE, bytes, symbol_table)?;
    let symbol = symbols.symbol(index)?;
    let Some(section_index) = symbols.symbol_section(LE, symbol, index)? else { return Ok(None) };
    if !std::ptr::eq(sections.section(section_index)?, fat_binary) {
        return Ok(None);
    }
    Ok(Some(addend.wrapping_add(symbol.st_value(LE))))
}
