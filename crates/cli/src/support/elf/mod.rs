//! The ELF files that the program reads or changes itself, around the engine's links.

mod editor;
mod object;
pub(crate) mod strip;

use ::object::elf::{FileHeader64, Rela64, SectionHeader64, Sym64};
use ::object::read::elf::{FileHeader, SectionTable};
use ::object::{LittleEndian, pod};

pub(crate) use self::editor::Editor;
pub(crate) use self::object::Object;

pub(crate) const LE: LittleEndian = LittleEndian;
pub(crate) type Header = FileHeader64<LittleEndian>;
pub(crate) type Section = SectionHeader64<LittleEndian>;
pub(crate) type Sections<'a> = SectionTable<'a, Header>;
pub(crate) type Symbol = Sym64<LittleEndian>;
pub(crate) type Relocation = Rela64<LittleEndian>;

pub(crate) fn sections(bytes: &[u8]) -> ::object::Result<Sections<'_>> {
    let header = Header::parse(bytes)?;
    header.sections(header.endian()?, bytes)
}

/// An all-zero value of the same type: a null section header or a null symbol.
pub(crate) fn blank<T: pod::Pod>(value: &T) -> T {
    let mut blank = *value;
    pod::bytes_of_mut(&mut blank).fill(0);
    blank
}
