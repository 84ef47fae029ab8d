//! An index over one object, for the passes: its symbols decoded, and its relocations sorted by section and offset.

use std::fmt::Display;
use std::ops::Range;

use object::read::elf::SectionHeader as _;
use object::{LittleEndian as LE, elf};
use offld_linker::objects::{ElfError, ElfObject, ElfResult, Relocation, SectionHeader, Symbol};
use offld_linker::{Diagnostics, Input, Result};

/// Every index in it is in range, and every section is inside the file.
pub(crate) struct DeviceObject<'a> {
    pub file: ElfObject<'a>,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
}

pub(crate) struct Section<'a> {
    pub name: &'a [u8],
    pub header: &'a SectionHeader,
    pub bytes: &'a [u8],
    /// The index of the section that holds its relocations.
    pub relocation_table: Option<usize>,
    /// Its relocations by ascending offset. Those of debug information, which are most of all, are left unread.
    pub relocations: Vec<Relocation>,
}

impl<'a> DeviceObject<'a> {
    pub fn parse(input: &Input<'a>) -> Result<Self> {
        let mut object = Self::read_tables(input).map_err(invalid_object)?;
        for table in object.file.relocation_tables() {
            let section = match object.sections.get_mut(table.relocated_section) {
                Some(section) if section.relocation_table.is_none() => section,
                _ => {
                    let index = table.index;
                    return Err(object.malformed(format_args!("relocation section {index} has no section of its own")));
                }
            };
            section.relocation_table = Some(table.index);
            if !section.is_debug() {
                section.relocations = object.file.relocations(table.index).map_err(invalid_object)?;
                section.relocations.sort_by_key(|relocation| relocation.offset);
            }
        }
        Ok(object)
    }

    fn read_tables(input: &Input<'a>) -> ElfResult<Self> {
        let file = ElfObject::parse(input)?;
        let mut sections = Vec::with_capacity(file.sections().len());
        for header in file.sections() {
            let name = file.section_name(header);
            let bytes = if header.sh_type(LE) == elf::SHT_NULL { &[] } else { file.contents(header)? };
            sections.push(Section { name, header, bytes, relocation_table: None, relocations: Vec::new() });
        }
        let symbols = file.symbols()?;
        Ok(Self { file, sections, symbols })
    }

    pub fn input(&self) -> &Input<'a> {
        &self.file.input
    }

    pub fn malformed(&self, cause: impl Display) -> Diagnostics {
        invalid_object(ElfError { file: self.input().name.to_string(), cause: cause.to_string() })
    }

    pub fn sections_named(&self, name: &'static [u8]) -> impl Iterator<Item = (usize, &Section<'a>)> {
        self.sections.iter().enumerate().filter(move |(_, section)| section.name == name)
    }

    pub fn has_section(&self, name: &[u8]) -> bool {
        self.sections.iter().any(|section| section.name == name)
    }
}

pub(crate) fn invalid_object(error: ElfError) -> Diagnostics {
    Diagnostics::error(format!("{}: invalid AMDGPU object: {}", error.file, error.cause))
}

impl Section<'_> {
    pub fn kind(&self) -> elf::SectionType {
        self.header.sh_type(LE)
    }

    pub fn has_flag(&self, flag: elf::SectionFlags) -> bool {
        self.header.sh_flags(LE).0 & flag.0 != 0
    }

    pub fn is_code(&self) -> bool {
        self.has_flag(elf::SHF_EXECINSTR)
    }

    pub fn is_debug(&self) -> bool {
        self.name.starts_with(b".debug_")
    }

    pub fn relocations_in(&self, range: Range<u64>) -> &[Relocation] {
        let start = self.relocations.partition_point(|relocation| relocation.offset < range.start);
        let rest = &self.relocations[start..];
        &rest[..rest.partition_point(|relocation| relocation.offset < range.end)]
    }

    pub fn relocation_at(&self, offset: u64) -> Option<&Relocation> {
        self.relocations_in(offset..offset.saturating_add(1)).first()
    }
}
