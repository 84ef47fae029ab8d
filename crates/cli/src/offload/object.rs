//! Reads a host object, and makes a changed copy of it.

use std::collections::BTreeMap;

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, SymbolTable};
use object::{LittleEndian, Pod, SectionIndex, SymbolIndex, pod};
use offld_linker::{Diagnostics, Input, Result, Store};

pub(crate) const LE: LittleEndian = LittleEndian;
pub(crate) type Header = FileHeader64<LittleEndian>;
pub(crate) type Section = SectionHeader64<LittleEndian>;
pub(crate) type Symbol = Sym64<LittleEndian>;
pub(crate) type Relocation = Rela64<LittleEndian>;

/// A relocatable ELF file. Every error names it.
pub(crate) struct Object<'a> {
    pub input: Input<'a>,
    pub sections: SectionTable<'a, Header>,
    pub symbols: SymbolTable<'a, Header>,
}

impl<'a> Object<'a> {
    pub fn parse(input: &Input<'a>) -> Result<Self> {
        let read = || {
            let sections = Header::parse(input.bytes)?.sections(LE, input.bytes)?;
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

    pub fn edit(&self) -> Editor<'_, 'a> {
        Editor { object: self, bytes: None, string_tables: BTreeMap::new() }
    }

    fn checked<T>(&self, result: object::Result<T>) -> Result<T> {
        result.map_err(|error| damaged(&self.input, error))
    }
}

pub(crate) fn damaged(input: &Input<'_>, cause: impl std::fmt::Display) -> Diagnostics {
    Diagnostics::error(format!("{}: {cause}", input.name))
}

/// Changes to an object. It is copied at the first one.
pub(crate) struct Editor<'o, 'a> {
    object: &'o Object<'a>,
    bytes: Option<Vec<u8>>,
    /// The string tables that have grown, by section index.
    string_tables: BTreeMap<usize, Vec<u8>>,
}

impl<'a> Editor<'_, 'a> {
    /// Changes the copy of `original`, which must have been read from the object.
    pub fn change<T: Pod>(&mut self, original: &'a T, change: impl FnOnce(&mut T)) {
        if let Ok((copy, _)) = pod::from_bytes_mut(self.copy_of(pod::bytes_of(original))) {
            change(copy);
        }
    }

    /// The copy of a slice of the object.
    pub fn copy_of(&mut self, part: &'a [u8]) -> &mut [u8] {
        let whole = self.object.input.bytes;
        let start = part.as_ptr().addr() - whole.as_ptr().addr();
        &mut self.bytes.get_or_insert_with(|| whole.to_vec())[start..start + part.len()]
    }

    pub fn rename_symbol(&mut self, symbol: &'a Symbol, name: &[u8]) -> Result<()> {
        let offset = self.add_string(self.object.symbols.string_section(), name)?;
        self.change(symbol, |symbol| symbol.st_name.set(LE, offset));
        Ok(())
    }

    pub fn rename_section(&mut self, section: &'a Section, name: &[u8]) -> Result<()> {
        let bytes = self.object.input.bytes;
        let table = self.object.checked(Header::parse(bytes).and_then(|header| header.shstrndx(LE, bytes)))?;
        let offset = self.add_string(SectionIndex(table as usize), name)?;
        self.change(section, |section| section.sh_name.set(LE, offset));
        Ok(())
    }

    /// The object as it now is, under the same name.
    pub fn finish(mut self, store: &'a Store) -> Result<Input<'a>> {
        for (index, strings) in std::mem::take(&mut self.string_tables) {
            let end = self.bytes.as_ref().map_or(self.object.input.bytes.len(), Vec::len);
            self.change(self.object.section(SectionIndex(index))?, |table| {
                table.sh_offset.set(LE, end as u64);
                table.sh_size.set(LE, strings.len() as u64);
            });
            self.bytes.get_or_insert_default().extend(strings);
        }
        let input = &self.object.input;
        Ok(self.bytes.map_or_else(|| input.clone(), |bytes| input.with_bytes(store.keep(bytes))))
    }

    fn add_string(&mut self, table: SectionIndex, name: &[u8]) -> Result<u32> {
        let original = self.object.contents(self.object.section(table)?)?;
        let strings = self.string_tables.entry(table.0).or_insert_with(|| original.to_vec());
        let offset = u32::try_from(strings.len()).map_err(|_| damaged(&self.object.input, "too many names"))?;
        strings.extend([name, b"\0"].concat());
        Ok(offset)
    }
}
