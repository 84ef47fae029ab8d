//! A checked view of a relocatable object: every index in it is in range, and every section is inside the file.

use std::fmt::Display;
use std::ops::Range;

use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{Crel, FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SymbolIndex};
use offld_linker::options::Visibility;
use offld_linker::{Diagnostics, Input, Result};

pub(crate) struct Object<'a> {
    pub input: Input<'a>,
    pub header: &'a FileHeader64<LE>,
    pub sections: Vec<Section<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    /// The index of the table of section names.
    pub section_names: u32,
}

pub(crate) struct Section<'a> {
    pub name: &'a [u8],
    pub header: &'a SectionHeader64<LE>,
    pub bytes: &'a [u8],
    /// The section that holds its relocations.
    pub relocated_by: Option<usize>,
    /// Its relocations by ascending offset. Those of debug information, which are most of all, are left unread.
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub symbol: usize,
    pub kind: u32,
    pub addend: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Symbol<'a> {
    pub name: &'a [u8],
    pub name_offset: u32,
    pub kind: elf::SymbolType,
    pub binding: elf::SymbolBind,
    pub other: u8,
    pub home: Home,
    pub value: u64,
    pub size: u64,
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Undefined,
    Section(usize),
    /// A reserved index, such as `SHN_ABS`.
    Reserved(elf::SymbolSection),
}

impl<'a> Object<'a> {
    pub fn parse(input: &Input<'a>) -> Result<Self> {
        let bytes = input.bytes;
        let invalid = |error: object::Error| malformed(input, error);
        let header = FileHeader64::<LE>::parse(bytes).map_err(invalid)?;
        let table = header.sections(LE, bytes).map_err(invalid)?;
        let mut sections = Vec::with_capacity(table.len());
        for header in table.iter() {
            let name = table.section_name(LE, header).map_err(invalid)?;
            let bytes =
                if header.sh_type(LE) == elf::SHT_NULL { &[] } else { header.data(LE, bytes).map_err(invalid)? };
            sections.push(Section { name, header, bytes, relocated_by: None, relocations: Vec::new() });
        }
        let symbol_table = table.symbols(LE, bytes, elf::SHT_SYMTAB).map_err(invalid)?;
        let mut symbols = Vec::with_capacity(symbol_table.len());
        for (index, symbol) in symbol_table.symbols().iter().enumerate() {
            let home = match symbol_table.symbol_section(LE, symbol, SymbolIndex(index)).map_err(invalid)? {
                Some(section) if section.0 < sections.len() => Home::Section(section.0),
                Some(section) => return Err(malformed(input, format_args!("a symbol is in section {}", section.0))),
                None if symbol.st_shndx(LE) == elf::SHN_UNDEF => Home::Undefined,
                None => Home::Reserved(symbol.st_shndx(LE)),
            };
            symbols.push(Symbol {
                name: symbol_table.symbol_name(LE, symbol).map_err(invalid)?,
                name_offset: symbol.st_name(LE),
                kind: symbol.st_type(),
                binding: symbol.st_bind(),
                other: symbol.st_other.0,
                home,
                value: symbol.st_value(LE),
                size: symbol.st_size(LE),
            });
        }
        let section_names = header.shstrndx(LE, bytes).unwrap_or(0);
        let mut object = Self { input: input.clone(), header, sections, symbols, section_names };
        object.attach_relocations()?;
        Ok(object)
    }

    fn attach_relocations(&mut self) -> Result<()> {
        for index in 0..self.sections.len() {
            if !self.sections[index].holds_relocations() {
                continue;
            }
            let target = self.sections[index].header.sh_info(LE) as usize;
            if self.sections.get(target).is_none_or(|section| section.relocated_by.is_some()) {
                return Err(self.malformed(format_args!("relocation section {index} has no section of its own")));
            }
            self.sections[target].relocated_by = Some(index);
            if !self.sections[target].is_debug() {
                let mut relocations = self.read_relocations(index)?;
                relocations.sort_by_key(|relocation| relocation.offset);
                self.sections[target].relocations = relocations;
            }
        }
        Ok(())
    }

    /// The entries of a relocation section.
    pub fn read_relocations(&self, index: usize) -> Result<Vec<Relocation>> {
        let (header, bytes) = (self.sections[index].header, self.input.bytes);
        let invalid = |error: object::Error| self.malformed(error);
        let convert = |entry: Crel| {
            let symbol = entry.r_sym as usize;
            if symbol >= self.symbols.len() {
                return Err(self.malformed(format_args!("a relocation refers to symbol {symbol}")));
            }
            Ok(Relocation { offset: entry.r_offset, symbol, kind: entry.r_type.0, addend: entry.r_addend })
        };
        if let Some((entries, _)) = header.rela(LE, bytes).map_err(invalid)? {
            entries.iter().map(|entry| convert(Crel::from_rela(entry, LE, false))).collect()
        } else if let Some((entries, _)) = header.rel(LE, bytes).map_err(invalid)? {
            entries.iter().map(|entry| convert(Crel::from_rel(entry, LE))).collect()
        } else {
            let entries = header.crel(LE, bytes).map_err(invalid)?.into_iter().flat_map(|(entries, _)| entries);
            entries.map(|entry| convert(entry.map_err(invalid)?)).collect()
        }
    }

    pub fn malformed(&self, cause: impl Display) -> Diagnostics {
        malformed(&self.input, cause)
    }

    pub fn sections_named(&self, name: &'static [u8]) -> impl Iterator<Item = (usize, &Section<'a>)> {
        self.sections.iter().enumerate().filter(move |(_, section)| section.name == name)
    }
}

fn malformed(input: &Input<'_>, cause: impl Display) -> Diagnostics {
    Diagnostics::error(format!("{}: invalid AMDGPU object: {cause}", input.name))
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

    pub fn holds_relocations(&self) -> bool {
        matches!(self.kind(), elf::SHT_RELA | elf::SHT_REL | elf::SHT_CREL)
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

impl Symbol<'_> {
    pub fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }

    /// Whether its own visibility lets it be exported.
    pub fn is_visible(&self) -> bool {
        !self.is_local() && [elf::STV_DEFAULT.0, elf::STV_PROTECTED.0].contains(&(self.other & 3))
    }

    pub fn set_visibility(&mut self, visibility: Visibility) {
        let bits = match visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Protected => elf::STV_PROTECTED,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Internal => elf::STV_INTERNAL,
        };
        self.other = self.other & !3 | bits.0;
    }
}
