//! Collects changes to the sections, symbols and relocations of a file.
//!
//! Only what changes is decoded or copied. Indexes stay as they are while editing: a removed section becomes
//! `SHT_NULL`, and symbols are renumbered at the end, because the local ones must come first.

use std::collections::BTreeSet;

use object::pod::{bytes_of, bytes_of_slice};
use object::read::elf::FileHeader;

use super::reader::{ElfObject, ElfResult};
use super::records::{Relocation, SectionHeader, Symbol, null_section_header};
use crate::base::elf::{self, HeaderFields, LE, Rel64, Rela};
use crate::base::input::Input;

/// Changes to a file, which [`patch`](Self::patch) or [`write`](Self::write) turns into a copy.
///
/// A section index that is passed in must be in range.
pub struct ElfEditor<'o, 'a> {
    pub(super) object: &'o ElfObject<'a>,
    pub(super) sections: Vec<EditedSection>,
    /// The index of the table of section names.
    pub(super) section_names: usize,
    pub(super) is_changed: bool,
    /// `None` until one of them changes.
    symbols: Option<Vec<Symbol<'a>>>,
    unwanted_symbols: BTreeSet<usize>,
}

pub(super) struct EditedSection {
    /// Its offset and size are those in the original file.
    pub header: SectionHeader,
    /// `None` while they are those of the original file.
    pub contents: Option<Vec<u8>>,
    /// The decoded entries of a relocation section. They take the place of its contents.
    relocations: Option<Vec<Relocation>>,
}

impl EditedSection {
    fn new(header: SectionHeader) -> Self {
        Self { header, contents: None, relocations: None }
    }
}

impl<'o, 'a> ElfEditor<'o, 'a> {
    /// Starts with no change.
    pub fn new(object: &'o ElfObject<'a>) -> Self {
        Self {
            object,
            sections: object.sections().iter().copied().map(EditedSection::new).collect(),
            // Only a file without sections has no such table.
            section_names: object.header.shstrndx(LE, object.input.bytes).unwrap_or(0) as usize,
            is_changed: false,
            symbols: None,
            unwanted_symbols: BTreeSet::new(),
        }
    }

    /// The file that is edited.
    pub fn input(&self) -> &Input<'a> {
        &self.object.input
    }

    /// Whether any change has been asked for.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// The header of a section. Its offset and size are the editor's to set.
    pub fn header_mut(&mut self, section: usize) -> &mut SectionHeader {
        self.is_changed = true;
        &mut self.sections[section].header
    }

    /// The contents of a section that holds neither symbols nor relocations.
    pub fn contents_mut(&mut self, section: usize) -> ElfResult<&mut Vec<u8>> {
        self.is_changed = true;
        let section = &mut self.sections[section];
        let contents = match section.contents.take() {
            Some(contents) => contents,
            None => self.object.contents(&section.header)?.to_vec(),
        };
        Ok(section.contents.insert(contents))
    }

    /// Replaces the contents of such a section.
    pub fn set_contents(&mut self, section: usize, contents: Vec<u8>) {
        self.is_changed = true;
        self.sections[section].contents = Some(contents);
    }

    /// Adds an empty section with a copy of `header`, or else with a header of zeros. Gives its index.
    pub fn add_section(&mut self, header: Option<&SectionHeader>) -> usize {
        self.is_changed = true;
        let mut section = EditedSection::new(header.copied().unwrap_or_else(null_section_header));
        section.contents = Some(Vec::new());
        if section.header.holds_relocations() {
            section.relocations = Some(Vec::new());
        }
        self.sections.push(section);
        self.sections.len() - 1
    }

    /// Leaves a null header in the place of a section.
    pub fn remove_section(&mut self, section: usize) {
        self.is_changed = true;
        self.sections[section] = EditedSection::new(null_section_header());
    }

    /// Clears `SHF_GROUP`. No group may list the section any more.
    pub fn leave_group(&mut self, section: usize) {
        let header = self.header_mut(section);
        header.sh_flags.set(LE, elf::SectionFlags(header.flags().0 & !elf::SHF_GROUP.0));
    }

    /// Takes null headers off the end of the section table. That changes no other index.
    pub fn trim_section_table(&mut self) {
        while self.sections.len() > self.section_names + 1
            && self.sections.pop_if(|last| last.header.kind() == elf::SHT_NULL).is_some()
        {
            self.is_changed = true;
        }
    }

    /// Gives a section another name.
    pub fn rename_section(&mut self, section: usize, name: &[u8]) -> ElfResult<()> {
        let offset = self.add_string(self.section_names, name)?;
        self.header_mut(section).sh_name.set(LE, offset);
        Ok(())
    }

    /// The entries of the relocation section at `table`.
    pub fn relocations_mut(&mut self, table: usize) -> ElfResult<&mut Vec<Relocation>> {
        self.is_changed = true;
        let section = &mut self.sections[table];
        let relocations = match section.relocations.take() {
            Some(relocations) => relocations,
            None => self.object.relocations(table)?,
        };
        Ok(section.relocations.insert(relocations))
    }

    /// All symbols. They may be changed and added to, but must keep their indexes.
    pub fn symbols_mut(&mut self) -> ElfResult<&mut Vec<Symbol<'a>>> {
        self.is_changed = true;
        let symbols = match self.symbols.take() {
            Some(symbols) => symbols,
            None => self.object.symbols()?,
        };
        Ok(self.symbols.insert(symbols))
    }

    /// Adds a symbol, and gives its index.
    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> ElfResult<usize> {
        let symbols = self.symbols_mut()?;
        symbols.push(symbol);
        Ok(symbols.len() - 1)
    }

    /// Gives a symbol another name.
    pub fn rename_symbol(&mut self, symbol: usize, name: &[u8]) -> ElfResult<()> {
        let table = self.object.symbol_table.ok_or_else(|| self.object.error("it has no symbol table"))?;
        let offset = self.add_string(self.object.section(table)?.link(), name)?;
        self.symbols_mut()?[symbol].name_offset = offset;
        Ok(())
    }

    /// Leaves a symbol out, unless a relocation refers to it.
    pub fn remove_symbol_if_unused(&mut self, symbol: usize) -> ElfResult<()> {
        self.symbols_mut()?;
        self.unwanted_symbols.insert(symbol);
        Ok(())
    }

    fn add_string(&mut self, table: usize, string: &[u8]) -> ElfResult<u32> {
        let object = self.object;
        object.section(table)?;
        let strings = self.contents_mut(table)?;
        let offset = u32::try_from(strings.len()).map_err(|_| object.error("too many names"))?;
        strings.extend_from_slice(string);
        strings.push(0);
        Ok(offset)
    }

    /// Turns the symbols and relocations that were decoded back into the contents of their sections.
    pub(super) fn encode_tables(&mut self) -> ElfResult<()> {
        if let Some(symbols) = self.symbols.take() {
            let symbols = self.put_in_order(symbols)?;
            self.encode_symbols(&symbols);
        }
        for section in &mut self.sections {
            if let Some(relocations) = section.relocations.take() {
                section.contents = Some(encode_relocations(&mut section.header, &relocations));
            }
        }
        Ok(())
    }

    /// Drops the unwanted symbols and puts the local ones first. All that holds a symbol's index follows.
    fn put_in_order(&mut self, symbols: Vec<Symbol<'a>>) -> ElfResult<Vec<Symbol<'a>>> {
        let mut unwanted = std::mem::take(&mut self.unwanted_symbols);
        if unwanted.is_empty() && symbols.is_sorted_by_key(|symbol| !symbol.is_local()) {
            return Ok(symbols);
        }
        for index in 0..self.sections.len() {
            if self.sections[index].header.holds_relocations() {
                for relocation in self.relocations_mut(index)? {
                    unwanted.remove(&relocation.symbol);
                }
            }
        }
        let mut order: Vec<usize> = (0..symbols.len()).filter(|index| !unwanted.contains(index)).collect();
        order.sort_by_key(|&index| !symbols[index].is_local());
        if unwanted.is_empty() && order.is_sorted() {
            return Ok(symbols);
        }

        let mut new_indexes = vec![0; symbols.len()];
        for (new, &old) in order.iter().enumerate() {
            new_indexes[old] = new;
        }
        for section in &mut self.sections {
            for relocation in section.relocations.iter_mut().flatten() {
                relocation.symbol = new_indexes[relocation.symbol];
            }
            if section.header.kind() == elf::SHT_GROUP {
                let signature = new_indexes.get(section.header.info()).map_or(u32::MAX, |&index| index as u32);
                section.header.sh_info.set(LE, signature);
            } else if section.header.kind() == elf::SHT_LLVM_ADDRSIG {
                // Without this table every address counts as significant, which is safe.
                *section = EditedSection::new(null_section_header());
            }
        }
        Ok(order.into_iter().map(|index| symbols[index]).collect())
    }

    fn encode_symbols(&mut self, symbols: &[Symbol<'_>]) {
        let Some(table) = self.object.symbol_table else { return };
        let entries: Vec<_> = symbols.iter().map(Symbol::encode).collect();
        let first_global = symbols.partition_point(Symbol::is_local);
        self.set_contents(table, bytes_of_slice(&entries).to_vec());
        self.header_mut(table).sh_info.set(LE, first_global as u32);

        let mut extension = self.sections.iter().position(|section| section.header.kind() == elf::SHT_SYMTAB_SHNDX);
        if extension.is_none() && symbols.iter().any(|symbol| symbol.section.extended_index() != 0) {
            let index = self.add_section(None);
            let header = self.header_mut(index);
            header.sh_type.set(LE, elf::SHT_SYMTAB_SHNDX);
            header.sh_link.set(LE, table as u32);
            header.sh_entsize.set(LE, size_of::<u32>() as u64);
            extension = Some(index);
        }
        if let Some(index) = extension {
            let words = symbols.iter().flat_map(|symbol| symbol.section.extended_index().to_le_bytes());
            self.set_contents(index, words.collect());
        }
    }
}

/// `SHT_CREL` becomes `SHT_RELA`. `SHT_REL` stays what it is, since its addends are in the relocated section.
fn encode_relocations(header: &mut SectionHeader, relocations: &[Relocation]) -> Vec<u8> {
    let mut entry_size = size_of::<Rel64<LE>>();
    if header.kind() != elf::SHT_REL {
        header.sh_type.set(LE, elf::SHT_RELA);
        entry_size = size_of::<Rela>();
    }
    header.sh_entsize.set(LE, entry_size as u64);

    let mut bytes = Vec::with_capacity(relocations.len() * entry_size);
    for relocation in relocations {
        let entry = elf::rela(relocation.offset, relocation.kind, relocation.symbol as u32, relocation.addend);
        bytes.extend_from_slice(&bytes_of(&entry)[..entry_size]);
    }
    bytes
}
