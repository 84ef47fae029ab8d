//! Adds bundle sections to a host object, and takes them out.
//!
//! Every other section keeps its index, so symbols, relocations and groups are copied as they are. Bundle sections
//! come last, as a rule; one that does not leaves a null header behind.

use object::elf::{self, SymbolSection};
use object::pod;
use object::read::elf::{FileHeader, SectionHeader};
use offld_bundler::{EntryId, NewEntry, entry_id_of_section, section_name};
use offld_linker::{Input, Result};

use crate::support::elf::{Header, LE, Section, blank};
use crate::support::errors::damaged;

/// Fat binaries stay page-aligned in the file, so that a link can have the kernel copy them.
const MAX_FILE_ALIGNMENT: u64 = 4096;

/// The object with one section for each entry, in place of any that it had.
pub(super) fn with_entries(host: &Input<'_>, entries: &[NewEntry<'_>]) -> Result<Vec<u8>> {
    rewrite(host.bytes, entries).map_err(|error| damaged(host, error))
}

/// The object without its bundle sections.
pub(super) fn without_entries(host: &Input<'_>) -> Result<Vec<u8>> {
    with_entries(host, &[])
}

fn rewrite(bytes: &[u8], entries: &[NewEntry<'_>]) -> std::result::Result<Vec<u8>, Box<dyn std::error::Error>> {
    let header = Header::parse(bytes)?;
    let sections = header.sections(header.endian()?, bytes)?;
    let names_index = header.section_strings_index(LE, bytes)?;
    let mut names = sections.section(names_index)?.data(LE, bytes)?.to_vec();
    let mut table: Vec<Section> = sections.iter().copied().collect();
    let null = blank(&table[0]);

    // Segments fix the offsets of a linked file, so there everything stays and new contents go after it.
    let is_linked = header.e_type(LE) != elf::ET_REL;
    let mut output = bytes[..if is_linked { bytes.len() } else { size_of::<Header>() }].to_vec();
    for (index, section) in table.iter_mut().enumerate().skip(1) {
        if entry_id_of_section(sections.section_name(LE, section)?).is_some() {
            *section = null;
        } else if !is_linked && index != names_index.0 && section.sh_type(LE) != elf::SHT_NOBITS {
            append(&mut output, section, section.data(LE, bytes)?);
        }
        if output.len() > bytes.len() + index * MAX_FILE_ALIGNMENT as usize {
            return Err("its sections overlap".into());
        }
    }
    while table.len() > names_index.0 + 1 && table.pop_if(|last| last.sh_type(LE) == elf::SHT_NULL).is_some() {}

    for entry in entries {
        let mut section = null;
        section.sh_name.set(LE, names.len() as u32);
        section.sh_type.set(LE, elf::SHT_PROGBITS);
        section.sh_flags.set(LE, elf::SHF_EXCLUDE);
        section.sh_addralign.set(LE, 1);
        names.extend(section_name(&entry.id).into_iter().chain([0]));
        let contents = if EntryId::parse(&entry.id).is_host() { vec![0] } else { entry.pieces.concat() };
        append(&mut output, &mut section, &contents);
        table.push(section);
    }
    append(&mut output, &mut table[names_index.0], &names);
    Ok(finish(output, *header, table, names_index.0))
}

fn append(output: &mut Vec<u8>, section: &mut Section, contents: &[u8]) {
    output.resize(output.len().next_multiple_of(section.sh_addralign(LE).clamp(1, MAX_FILE_ALIGNMENT) as usize), 0);
    section.sh_offset.set(LE, output.len() as u64);
    section.sh_size.set(LE, contents.len() as u64);
    output.extend(contents);
}

/// Writes the section headers and the file header. Numbers past 16 bits go in the first section header.
fn finish(mut output: Vec<u8>, mut header: Header, mut table: Vec<Section>, names_index: usize) -> Vec<u8> {
    let short = |number: usize| u16::try_from(number).ok().filter(|&number| number < elf::SHN_LORESERVE);
    let count = table.len();
    header.e_shnum.set(LE, short(count).unwrap_or(0));
    table[0].sh_size.set(LE, short(count).map_or(count as u64, |_| 0));
    header.e_shstrndx.set(LE, short(names_index).map_or(elf::SHN_XINDEX, SymbolSection));
    table[0].sh_link.set(LE, short(names_index).map_or(names_index as u32, |_| 0));
    output.resize(output.len().next_multiple_of(8), 0);
    header.e_shoff.set(LE, output.len() as u64);
    output.extend(pod::bytes_of_slice(&table));
    output[..size_of::<Header>()].copy_from_slice(pod::bytes_of(&header));
    output
}
