//! Adds bundle sections to a host object, and takes them out.
//!
//! Every other section keeps its index, so symbols, relocations and groups are copied as they are. Bundle sections
//! come last, as a rule; one that does not leaves a null header behind.

use object::elf;
use offld_bundler::{EntryId, NewEntry, entry_id_of_section, section_name};
use offld_linker::objects::{ElfEditor, ElfObject, FileLayout};
use offld_linker::{Input, Result};

use crate::support::elf::LE;

/// The object with one section for each entry, in place of any that it had.
pub(super) fn with_entries(host: &Input<'_>, entries: &[NewEntry<'_>]) -> Result<Vec<u8>> {
    let object = ElfObject::parse_sections(host)?;
    let mut editor = ElfEditor::new(&object);
    for (index, section) in object.sections().iter().enumerate() {
        if entry_id_of_section(object.section_name(section)).is_some() {
            editor.remove_section(index);
        }
    }
    editor.trim_section_table();

    for entry in entries {
        let index = editor.add_section(None);
        editor.rename_section(index, &section_name(&entry.id))?;
        let header = editor.header_mut(index);
        header.sh_type.set(LE, elf::SHT_PROGBITS);
        header.sh_flags.set(LE, elf::SHF_EXCLUDE);
        header.sh_addralign.set(LE, 1);
        let contents = if EntryId::parse(&entry.id).is_host() { vec![0] } else { entry.pieces.concat() };
        editor.set_contents(index, contents);
    }
    Ok(editor.write(FileLayout::PageAligned)?.concat())
}

/// The object without its bundle sections.
pub(super) fn without_entries(host: &Input<'_>) -> Result<Vec<u8>> {
    with_entries(host, &[])
}
