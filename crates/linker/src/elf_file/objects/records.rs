//! Symbols and relocations in the one form that the reader gives and the editor takes.

use object::{U16, U32, U64};

use crate::base::elf::{self, LE, Sym, Visibility};

/// The header of a section, as it is in the file.
pub type SectionHeader = elf::SectionHeader64<LE>;

const VISIBILITY_MASK: u8 = 3;

/// An entry of `.symtab`.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    /// The name in the file that was read. The editor writes only `name_offset`.
    pub name: &'a [u8],
    /// `st_name`.
    pub name_offset: u32,
    /// The type in `st_info`.
    pub kind: elf::SymbolType,
    /// The binding in `st_info`.
    pub binding: elf::SymbolBind,
    /// `st_other`, which holds the visibility.
    pub other: u8,
    /// `st_shndx`, or the entry of `SHT_SYMTAB_SHNDX` that stands for it.
    pub section: SymbolSection,
    /// `st_value`.
    pub value: u64,
    /// `st_size`.
    pub size: u64,
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolSection {
    /// Not in this file.
    Undefined,
    /// In a section of this file. The index is in range.
    Index(usize),
    /// At a reserved index, such as `SHN_ABS`.
    Reserved(elf::SymbolSection),
}

/// An entry of `SHT_RELA`, `SHT_CREL` or `SHT_REL`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Relocation {
    /// `r_offset`.
    pub offset: u64,
    /// The index of its symbol, which is in range.
    pub symbol: usize,
    /// The type in `r_info`.
    pub kind: u32,
    /// It is 0 for `SHT_REL`, whose addends are in the relocated section.
    pub addend: i64,
}

/// A section that holds relocations.
#[derive(Clone, Copy, Debug)]
pub struct RelocationTable {
    /// Its own index.
    pub index: usize,
    /// `sh_type`.
    pub kind: elf::SectionType,
    /// The index of the section that it applies to. That may be out of range.
    pub relocated_section: usize,
}

impl SymbolSection {
    /// The index of the section, if the symbol is in one.
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Index(index) => Some(index),
            Self::Undefined | Self::Reserved(_) => None,
        }
    }

    /// The symbol's entry of `SHT_SYMTAB_SHNDX`. It is 0 if `st_shndx` has room for the index.
    pub(super) fn extended_index(self) -> u32 {
        match self {
            Self::Index(index) if index >= usize::from(elf::SHN_LORESERVE) => index as u32,
            _ => 0,
        }
    }
}

impl Symbol<'_> {
    /// A symbol whose other fields are all zero.
    pub fn new(binding: elf::SymbolBind, kind: elf::SymbolType, section: SymbolSection) -> Self {
        Self { name: b"", name_offset: 0, kind, binding, other: 0, section, value: 0, size: 0 }
    }

    /// Whether its binding is `STB_LOCAL`.
    #[inline]
    pub fn is_local(&self) -> bool {
        self.binding == elf::STB_LOCAL
    }

    /// Whether its own binding and visibility let it be exported.
    #[inline]
    pub fn is_visible(&self) -> bool {
        !self.is_local() && self.visibility() <= Visibility::Protected
    }

    /// The visibility in `st_other`.
    #[inline]
    pub fn visibility(&self) -> Visibility {
        match elf::SymbolVisibility(self.other & VISIBILITY_MASK) {
            elf::STV_DEFAULT => Visibility::Default,
            elf::STV_PROTECTED => Visibility::Protected,
            elf::STV_HIDDEN => Visibility::Hidden,
            _ => Visibility::Internal,
        }
    }

    /// Leaves the other bits of `st_other` as they are.
    pub fn set_visibility(&mut self, visibility: Visibility) {
        let bits = match visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Protected => elf::STV_PROTECTED,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Internal => elf::STV_INTERNAL,
        };
        self.other = (self.other & !VISIBILITY_MASK) | bits.0;
    }

    pub(super) fn encode(&self) -> Sym {
        let section = match self.section {
            SymbolSection::Undefined => elf::SHN_UNDEF,
            SymbolSection::Reserved(index) => index,
            SymbolSection::Index(_) if self.section.extended_index() != 0 => elf::SHN_XINDEX,
            SymbolSection::Index(index) => elf::SymbolSection(index as u16),
        };
        Sym {
            st_name: U32::new(LE, self.name_offset),
            st_info: elf::SymbolInfo::new(self.binding, self.kind),
            st_other: elf::SymbolOther(self.other),
            st_shndx: U16::new(LE, section),
            st_value: U64::new(LE, self.value),
            st_size: U64::new(LE, self.size),
        }
    }
}

/// A header of type `SHT_NULL`, with all fields zero.
pub(super) fn null_section_header() -> SectionHeader {
    elf::records(&[0; size_of::<SectionHeader>()])[0]
}
