//! Finds the bundles in the `.hip_fatbin` of an object or a linked file.

use object::read::elf::{Rela, SectionHeader, Sym};
use offld_bundler::Stored;
use offld_linker::{Diagnostics, Input, Result};

use super::Form;
use crate::elf::{LE, Section, Sections};
use crate::errors::locate;
use crate::repack::{self, Obstacle};

const WRAPPER_SIZE: usize = 24;
const WRAPPER_POINTER_OFFSET: usize = 8;

/// The bundles of `section`, whose bytes are `contents`.
pub(super) fn bundles<'a>(
    input: &Input<'a>,
    sections: &Sections<'a>,
    section: &Section,
    contents: &'a [u8],
    warnings: &mut Diagnostics,
) -> Result<Vec<Form<'a>>> {
    // Size fields nearly always lead through the section, which spares reading every relocation of a library.
    let found = repack::find_bundles(contents, &[], &[]).or_else(|_| {
        let pointers = wrapper_pointers(input.bytes, sections, section).map_err(|it| Obstacle::Unknown(it.to_string()));
        repack::find_bundles(contents, &pointers?, &[])
    });
    let in_file = |stored: Stored<'a>| Stored { offset: stored.offset + section.sh_offset(LE) as usize, ..stored };
    match found {
        Ok(bundles) => Ok(bundles.into_iter().map(in_file).map(Form::Bundle).collect()),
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
    let stored_pointer =
        |wrapper: &[u8]| Some(u64::from_le_bytes(*wrapper.get(WRAPPER_POINTER_OFFSET..)?.first_chunk()?));
    let mut pointers: Vec<_> = wrappers.data(LE, bytes)?.chunks(WRAPPER_SIZE).map(stored_pointer).collect();
    for section in sections.iter().filter(|it| it.info_link(LE) == wrappers_index || it.sh_info(LE) == 0) {
        let Some((relocations, symbols)) = section.rela(LE, bytes)? else { continue };
        for relocation in relocations {
            let place = relocation.r_offset(LE).wrapping_sub(wrappers.sh_addr(LE)) as usize;
            let Some(pointer) = pointers.get_mut(place / WRAPPER_SIZE) else { continue };
            *pointer = Some(relocation.r_addend(LE) as u64);
            if let Some(index) = relocation.symbol(LE, false) {
                let symbols = sections.symbol_table_by_index(LE, bytes, symbols)?;
                let symbol = symbols.symbol(index)?;
                let home = symbols.symbol_section(LE, symbol, index)?.map(|home| sections.section(home)).transpose()?;
                let is_here = home.is_some_and(|home| std::ptr::eq(home, fat_binary));
                *pointer = pointer.filter(|_| is_here).map(|addend| addend.wrapping_add(symbol.st_value(LE)));
            }
        }
    }
    let offset = |address: u64| address.checked_sub(fat_binary.sh_addr(LE)).filter(|&at| at < fat_binary.sh_size(LE));
    let mut offsets: Vec<_> = pointers.into_iter().flatten().filter_map(offset).collect();
    offsets.sort_unstable();
    offsets.dedup();
    Ok(offsets)
}
