//! The engine's view of an ELF file, with every index and range checked.
//!
//! The engine checks a file once, as it parses it for a link. A file that is read here may never be linked, so each
//! method checks what it reads.

use std::fmt::Display;

use object::read::elf::{FileHeader, SectionHeader as _};

use super::records::{Relocation, RelocationTable, SectionHeader, Symbol, SymbolSection};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, FileHeader64, HeaderFields, LE, RelocationFields, SymbolFields};
use crate::base::input::Input;
use crate::elf_file::error::ParseError;
use crate::elf_file::object_file::ObjectFile;
use crate::elf_file::section_table::SectionTable;
use crate::elf_file::unpack::stated_relocations;

/// What is wrong with a file. As a diagnostic it reads `FILE: CAUSE`.
#[derive(Debug)]
pub struct ElfError {
    /// The name of the input.
    pub file: String,
    /// What is wrong with it.
    pub cause: String,
}

/// The result of reading or editing a file.
pub type ElfResult<T> = Result<T, ElfError>;

impl ElfError {
    fn new(input: &Input<'_>, cause: impl Display) -> Self {
        Self { file: input.name.to_string(), cause: cause.to_string() }
    }
}

impl From<ElfError> for Diagnostics {
    fn from(error: ElfError) -> Self {
        Self::error(format!("{}: {}", error.file, error.cause))
    }
}

/// A 64-bit little-endian ELF file. Nothing of it is copied.
pub struct ElfObject<'a> {
    /// The file.
    pub input: Input<'a>,
    pub(super) header: &'a FileHeader64<LE>,
    file: ObjectFile<'a>,
    /// The index of `.symtab`, if that has been read.
    pub(super) symbol_table: Option<usize>,
}

impl<'a> ElfObject<'a> {
    /// Reads the section table, and finds the symbols.
    pub fn parse(input: &Input<'a>) -> ElfResult<Self> {
        let mut object = Self::parse_sections(input)?;
        for (index, header) in object.sections().iter().enumerate() {
            if header.kind() == elf::SHT_SYMTAB {
                object.contents(header)?;
                object.file.read_symbol_table(header).map_err(|error| object.parse_error(error))?;
                object.symbol_table = Some(index);
            } else if header.kind() == elf::SHT_SYMTAB_SHNDX {
                object.file.extended_indexes = elf::records(object.contents(header)?);
            }
        }
        Ok(object)
    }

    /// Reads only the section table. The result has no symbols.
    pub fn parse_sections(input: &Input<'a>) -> ElfResult<Self> {
        // The engine would say that another class of file does not suit the output, and here there is no output.
        FileHeader64::<LE>::parse(input.bytes)
            .and_then(FileHeader::endian)
            .map_err(|error| ElfError::new(input, error))?;
        let (header, table) = SectionTable::parse(input.bytes).map_err(|error| ElfError::new(input, error.cause()))?;
        if !table.headers.iter().all(|section| table.has_name(section)) {
            return Err(ElfError::new(input, "Invalid ELF section name offset"));
        }
        Ok(Self { input: input.clone(), header, file: ObjectFile::new(table), symbol_table: None })
    }

    /// The headers of all sections.
    #[inline]
    pub fn sections(&self) -> &'a [SectionHeader] {
        self.file.headers
    }

    /// The header of one section.
    pub fn section(&self, index: usize) -> ElfResult<&'a SectionHeader> {
        self.sections().get(index).ok_or_else(|| self.error("Invalid ELF section index"))
    }

    /// The name of a section.
    #[inline]
    pub fn section_name(&self, section: &SectionHeader) -> &'a [u8] {
        self.file.name(section)
    }

    /// The bytes of a section as they are in the file, which may be compressed.
    #[inline]
    pub fn contents(&self, section: &SectionHeader) -> ElfResult<&'a [u8]> {
        section.data(LE, self.input.bytes).map_err(|error| self.error(error))
    }

    /// One symbol.
    #[inline]
    pub fn symbol(&self, index: usize) -> ElfResult<Symbol<'a>> {
        let entry = self.file.symbols.get(index).ok_or_else(|| self.error("invalid symbol index"))?;
        let name_offset = entry.st_name.get(LE);
        if name_offset != 0 && self.file.symbol_text(entry).is_empty() {
            return Err(self.error("Invalid ELF symbol name offset"));
        }
        Ok(Symbol {
            name: self.file.symbol_name(entry),
            name_offset,
            kind: entry.kind(),
            binding: entry.binding(),
            other: entry.st_other.0,
            section: self.section_of(index, entry.raw_section())?,
            value: entry.value(),
            size: entry.size(),
        })
    }

    /// All symbols, by index.
    pub fn symbols(&self) -> ElfResult<Vec<Symbol<'a>>> {
        let mut symbols = Vec::with_capacity(self.file.symbols.len());
        for index in 0..self.file.symbols.len() {
            symbols.push(self.symbol(index)?);
        }
        Ok(symbols)
    }

    /// Whether the name of some symbol starts with `prefix`. This decodes no symbol.
    pub fn has_symbol_with_prefix(&self, prefix: &[u8]) -> bool {
        self.file.symbols.iter().any(|entry| self.file.symbol_text(entry).starts_with(prefix))
    }

    /// Whether some symbol has a reserved section index. This decodes no symbol.
    pub fn has_symbol_at(&self, reserved: elf::SymbolSection) -> bool {
        self.file.symbols.iter().any(|entry| entry.raw_section() == reserved)
    }

    #[inline]
    fn section_of(&self, symbol: usize, stated: elf::SymbolSection) -> ElfResult<SymbolSection> {
        let index = match stated {
            elf::SHN_UNDEF => return Ok(SymbolSection::Undefined),
            elf::SHN_XINDEX => match self.file.extended_indexes.get(symbol) {
                Some(word) => word.get(LE) as usize,
                None => return Err(self.error("Missing ELF symbol extended index")),
            },
            reserved if reserved.0 >= elf::SHN_LORESERVE => return Ok(SymbolSection::Reserved(reserved)),
            index => usize::from(index.0),
        };
        if index >= self.sections().len() {
            return Err(self.error(format_args!("a symbol is in section {index}")));
        }
        Ok(SymbolSection::Index(index))
    }

    /// The sections that hold relocations.
    pub fn relocation_tables(&self) -> impl Iterator<Item = RelocationTable> + use<'a> {
        let tables = self.sections().iter().enumerate().filter(|(_, header)| header.holds_relocations());
        tables.map(|(index, header)| RelocationTable { index, kind: header.kind(), relocated_section: header.info() })
    }

    /// The entries of the relocation section at `table`, in the order of the file.
    pub fn relocations(&self, table: usize) -> ElfResult<Vec<Relocation>> {
        let header = self.section(table)?;
        self.contents(header)?;
        let entries = stated_relocations(&self.file, header).map_err(|error| self.parse_error(error))?;
        let mut relocations = Vec::with_capacity(entries.len());
        for entry in entries.iter() {
            let symbol = entry.symbol();
            if symbol >= self.file.symbols.len() {
                return Err(self.error(format_args!("a relocation refers to symbol {symbol}")));
            }
            relocations.push(Relocation { offset: entry.offset(), symbol, kind: entry.kind(), addend: entry.addend() });
        }
        Ok(relocations)
    }

    #[cold]
    pub(super) fn error(&self, cause: impl Display) -> ElfError {
        ElfError::new(&self.input, cause)
    }

    fn parse_error(&self, error: ParseError) -> ElfError {
        self.error(error.cause())
    }
}
