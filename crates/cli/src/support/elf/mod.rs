//! Helps the program read and change ELF files around the engine's links. The reader and the editor are the engine's.

pub(crate) mod strip;

use object::LittleEndian;
use object::elf::{FileHeader64, Rela64, SectionHeader64};
use object::read::elf::{FileHeader, SectionTable};
use offld_linker::objects::ElfEditor;
use offld_linker::{Input, Result, Store};

pub(crate) const LE: LittleEndian = LittleEndian;
pub(crate) type Header = FileHeader64<LittleEndian>;
pub(crate) type Section = SectionHeader64<LittleEndian>;
pub(crate) type Sections<'a> = SectionTable<'a, Header>;
pub(crate) type Relocation = Rela64<LittleEndian>;

/// For the tools, which also look into the dynamic tables of linked files.
pub(crate) fn sections(bytes: &[u8]) -> object::Result<Sections<'_>> {
    let header = Header::parse(bytes)?;
    header.sections(header.endian()?, bytes)
}

/// An object with its editor's changes, under the same name. It is copied only if there are any.
pub(crate) fn edited<'a>(editor: ElfEditor<'_, 'a>, store: &'a Store) -> Result<Input<'a>> {
    let input = editor.input().clone();
    match editor.patch()? {
        Some(bytes) => Ok(input.with_bytes(store.keep(bytes))),
        None => Ok(input),
    }
}
