//! Reads a host object.

use object::read::elf::{SectionHeader, SymbolTable};
use object::{SectionIndex, SymbolIndex, elf};
use offld_linker::{Input, Result};

use super::{Header, LE, Relocation, Section, Sections, Symbol, sections};
use crate::support::errors::damaged;

/// A relocatable ELF file. Every error names it.
pub(crate) struct Object<'a> {
    pub input: Input<'a>,
    pub sections: Sections<'a>,
    pub symbols: SymbolTable<'a, Header>,
}

impl<'a> Object<'a> {
    pub fn parse(input: &Input<'a>) -> Result<Self> {
        let read = || {
            let sections = sections(input.bytes)?;
            Ok(Self { input: input.clone(), symbols: sections.symbols(LE, input.bytes, elf::SHT_SYMTAB)?, sections })
        };
        read().map_err(|error: object::Error| damaged(input, error))
    }

    pub fn section(&self, index: SectionIndex) -> Result<&'a Section> {
        self.checked(self.sections.section(index))
    }

    /// A name that cannot be read is empty: the engine reports it if the file is linked.
    pub fn section_name(&self, section: &Section) -> &'a [u8] {
        self.sections.section_name(LE, section).unwrap_or_default()
    }

    pub fn symbol_name(&self, symbol: &Symbol) -> &'a [u8] {
        self.symbols.symbol_name(LE, symbol).unwrap_or_default()
    }

    pub fn contents(&self, section: &Section) -> Result<&'a [u8]> {
        self.checked(section.data(LE, self.input.bytes))
    }

    /// Each section that has `SHT_RELA` relocations, and those.
    pub fn relocated_sections(&self) -> Result<Vec<(SectionIndex, &'a [Relocation])>> {
        let tables = self.sections.iter().filter(|section| section.sh_type(LE) == elf::SHT_RELA);
        tables
            .map(|table| Ok((table.info_link(LE), self.checked(table.data_as_array(LE, self.input.bytes))?)))
            .collect()
    }

    /// The symbol of a relocation, and the section of this file that defines it.
    pub fn target(&self, relocation: &Relocation) -> Result<(&'a Symbol, Option<SectionIndex>)> {
        self.symbol(relocation.r_sym(LE, false) as usize)
    }

    pub fn symbol(&self, index: usize) -> Result<(&'a Symbol, Option<SectionIndex>)> {
        let symbol = self.symbols.symbols().get(index).ok_or_else(|| damaged(&self.input, "invalid symbol index"))?;
        Ok((symbol, self.checked(self.symbols.symbol_section(LE, symbol, SymbolIndex(index)))?))
    }

    pub(super) fn checked<T>(&self, result: object::Result<T>) -> Result<T> {
        result.map_err(|error| damaged(&self.input, error))
    }
}
