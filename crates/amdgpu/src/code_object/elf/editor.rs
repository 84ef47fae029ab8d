//! Changes the sections and symbols of an object, and writes the result.
//!
//! Indices stay as they are while editing. Sections keep theirs for good: a removed one becomes `SHT_NULL`.
//! Symbols are renumbered on writing, because the local ones must come first. No name is ever added.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use object::elf::{self, FileHeader64, Rela64, SectionHeader64, Sym64};
use object::pod::{bytes_of, bytes_of_slice};
use object::read::elf::SectionHeader;
use object::{I64, LittleEndian as LE, U16, U32, U64};
use offld_linker::Result;

use super::{Home, Object, Relocation, Symbol};

const SHT_LLVM_ADDRSIG: elf::SectionType = elf::SectionType(0x6fff_4c03);
const FIRST_RESERVED_INDEX: usize = 0xff00;

pub(crate) struct Editor<'a> {
    header: FileHeader64<LE>,
    section_names: u32,
    pub(super) sections: Vec<EditedSection<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    /// Symbols to leave out, unless a relocation refers to them.
    pub unwanted_symbols: BTreeSet<usize>,
}

#[derive(Clone)]
pub(super) struct EditedSection<'a> {
    pub header: SectionHeader64<LE>,
    pub bytes: Cow<'a, [u8]>,
    pub relocated_by: Option<usize>,
    /// The relocations that apply to this section.
    pub relocations: Vec<Relocation>,
}

impl<'a> Editor<'a> {
    pub fn new(object: &Object<'a>) -> Result<Self> {
        let mut sections = Vec::with_capacity(object.sections.len());
        for section in &object.sections {
            sections.push(EditedSection {
                header: *section.header,
                bytes: Cow::Borrowed(section.bytes),
                relocated_by: section.relocated_by,
                relocations: section.relocated_by.map_or(Ok(Vec::new()), |index| object.read_relocations(index))?,
            });
        }
        Ok(Self {
            header: *object.header,
            section_names: object.section_names,
            sections,
            symbols: object.symbols.clone(),
            unwanted_symbols: BTreeSet::new(),
        })
    }

    pub fn contents_mut(&mut self, section: usize) -> &mut Vec<u8> {
        self.sections[section].bytes.to_mut()
    }

    pub fn relocations_mut(&mut self, section: usize) -> &mut [Relocation] {
        &mut self.sections[section].relocations
    }

    /// Removes a section to which nothing refers, and its relocations.
    pub fn remove_section(&mut self, index: usize) {
        for index in [Some(index), self.sections[index].relocated_by].into_iter().flatten() {
            self.sections[index] = EditedSection::null();
        }
    }

    /// Empties some sections. Their global symbols become references to the definitions that other objects have.
    pub fn discard_sections(&mut self, indices: Range<usize>) {
        for section in &mut self.sections[indices.clone()] {
            section.bytes = Cow::Borrowed(&[]);
            section.relocations.clear();
        }
        for symbol in &mut self.symbols {
            if matches!(symbol.home, Home::Section(index) if indices.contains(&index)) {
                symbol.value = 0;
                symbol.size = 0;
                if !symbol.is_local() {
                    symbol.home = Home::Undefined;
                }
            }
        }
    }

    /// Makes ordinary sections of the members of each group that has a member for which `holds` is true.
    pub fn dissolve_groups(&mut self, holds: impl Fn(usize) -> bool) {
        for index in 0..self.sections.len() {
            if self.sections[index].header.sh_type(LE) != elf::SHT_GROUP {
                continue;
            }
            let words = self.sections[index].bytes.as_chunks::<4>().0.iter().skip(1);
            let members: Vec<_> = words.map(|word| u32::from_le_bytes(*word) as usize).collect();
            if members.iter().any(|&member| holds(member)) {
                self.remove_section(index);
                for member in members {
                    self.sections.get_mut(member).into_iter().for_each(EditedSection::leave_group);
                }
            }
        }
    }

    pub fn write(mut self) -> Vec<u8> {
        self.write_tables();
        let count = self.sections.len();
        let contents: usize = self.sections.iter().map(|section| section.bytes.len() + 8).sum();
        let mut output = Vec::with_capacity(size_of::<FileHeader64<LE>>() + contents + count * 64);
        output.resize(size_of::<FileHeader64<LE>>(), 0);
        for section in self.sections.iter_mut().filter(|section| section.header.sh_type(LE) != elf::SHT_NULL) {
            section.header.sh_offset.set(LE, output.len() as u64);
            if section.header.sh_type(LE) != elf::SHT_NOBITS {
                section.header.sh_size.set(LE, section.bytes.len() as u64);
            }
            output.extend_from_slice(&section.bytes);
            output.resize(output.len().next_multiple_of(8), 0);
        }
        if let Some(first) = self.sections.first_mut().filter(|_| count >= FIRST_RESERVED_INDEX) {
            first.header.sh_size.set(LE, count as u64);
            first.header.sh_link.set(LE, self.section_names);
        }
        self.header.e_shnum.set(LE, if count < FIRST_RESERVED_INDEX { count as u16 } else { 0 });
        self.header.e_shoff.set(LE, output.len() as u64);
        self.sections.iter().for_each(|section| output.extend_from_slice(bytes_of(&section.header)));
        output[..size_of::<FileHeader64<LE>>()].copy_from_slice(bytes_of(&self.header));
        output
    }

    /// Rewrites every section that holds symbols or their numbers.
    fn write_tables(&mut self) {
        if !self.unwanted_symbols.is_empty() {
            for relocation in self.sections.iter().flat_map(|section| &section.relocations) {
                self.unwanted_symbols.remove(&relocation.symbol);
            }
        }
        let mut order: Vec<_> =
            (0..self.symbols.len()).filter(|index| !self.unwanted_symbols.contains(index)).collect();
        order.sort_by_key(|&index| !self.symbols[index].is_local());
        let mut numbers = vec![0; self.symbols.len()];
        order.iter().enumerate().for_each(|(new, &old)| numbers[old] = new as u32);
        let is_renumbered = !order.is_sorted() || order.len() < self.symbols.len();

        for index in 0..self.sections.len() {
            if let Some(table) = self.sections[index].relocated_by {
                let relocations = std::mem::take(&mut self.sections[index].relocations);
                self.sections[table].set_relocations(&relocations, &numbers);
            }
            let header = &mut self.sections[index].header;
            match header.sh_type(LE) {
                elf::SHT_GROUP => {
                    header.sh_info.set(LE, numbers.get(header.sh_info(LE) as usize).copied().unwrap_or(u32::MAX));
                }
                // Without this table every address counts as significant, which is safe.
                SHT_LLVM_ADDRSIG if is_renumbered => self.remove_section(index),
                _ => {}
            }
        }
        self.write_symbols(&order);
    }

    fn write_symbols(&mut self, order: &[usize]) {
        let find = |sections: &[EditedSection<'_>], kind| sections.iter().position(|it| it.header.sh_type(LE) == kind);
        let Some(table) = find(&self.sections, elf::SHT_SYMTAB) else { return };
        let (symbols, extended): (Vec<_>, Vec<_>) = order.iter().map(|&index| encode(&self.symbols[index])).unzip();
        let locals = order.iter().filter(|&&index| self.symbols[index].is_local()).count();
        self.sections[table].bytes = Cow::Owned(bytes_of_slice(&symbols).to_vec());
        self.sections[table].header.sh_info.set(LE, locals as u32);

        let extension = find(&self.sections, elf::SHT_SYMTAB_SHNDX).or_else(|| {
            (self.sections.len() > FIRST_RESERVED_INDEX).then(|| {
                let mut section = EditedSection::null();
                section.header.sh_type.set(LE, elf::SHT_SYMTAB_SHNDX);
                section.header.sh_link.set(LE, table as u32);
                section.header.sh_entsize.set(LE, 4);
                self.sections.push(section);
                self.sections.len() - 1
            })
        });
        if let Some(index) = extension {
            self.sections[index].bytes = Cow::Owned(bytes_of_slice(&extended).to_vec());
        }
    }
}

/// A symbol's entries in the symbol table and in the table of large section indices.
fn encode(symbol: &Symbol<'_>) -> (Sym64<LE>, U32<LE>) {
    let (section, extended) = match symbol.home {
        Home::Undefined => (elf::SHN_UNDEF, 0),
        Home::Reserved(index) => (index, 0),
        Home::Section(index) if index < FIRST_RESERVED_INDEX => (elf::SymbolSection(index as u16), 0),
        Home::Section(index) => (elf::SHN_XINDEX, index as u32),
    };
    let entry = Sym64 {
        st_name: U32::new(LE, symbol.name_offset),
        st_info: elf::SymbolInfo(symbol.binding.0 << 4 | symbol.kind.0),
        st_other: elf::SymbolOther(symbol.other),
        st_shndx: U16::new(LE, section),
        st_value: U64::new(LE, symbol.value),
        st_size: U64::new(LE, symbol.size),
    };
    (entry, U32::new(LE, extended))
}

impl EditedSection<'_> {
    fn null() -> Self {
        let header = SectionHeader64 {
            sh_name: U32::default(),
            sh_type: U32::new(LE, elf::SHT_NULL),
            sh_flags: U64::new(LE, elf::SectionFlags(0)),
            sh_addr: U64::default(),
            sh_offset: U64::default(),
            sh_size: U64::default(),
            sh_link: U32::default(),
            sh_info: U32::default(),
            sh_addralign: U64::default(),
            sh_entsize: U64::default(),
        };
        Self { header, bytes: Cow::Borrowed(&[]), relocated_by: None, relocations: Vec::new() }
    }

    pub fn leave_group(&mut self) {
        self.header.sh_flags.set(LE, elf::SectionFlags(self.header.sh_flags(LE).0 & !elf::SHF_GROUP.0));
    }

    /// Fills a relocation section. `SHT_REL` stays what it is, since its addends are elsewhere.
    fn set_relocations(&mut self, relocations: &[Relocation], numbers: &[u32]) {
        let has_addends = self.header.sh_type(LE) != elf::SHT_REL;
        let size = size_of::<Rela64<LE>>() - if has_addends { 0 } else { 8 };
        let mut bytes = Vec::with_capacity(relocations.len() * size);
        for relocation in relocations {
            let entry = Rela64 {
                r_offset: U64::new(LE, relocation.offset),
                r_info: U64::new(LE, u64::from(numbers[relocation.symbol]) << 32 | u64::from(relocation.kind)),
                r_addend: I64::new(LE, relocation.addend),
            };
            bytes.extend_from_slice(&bytes_of(&entry)[..size]);
        }
        if has_addends {
            self.header.sh_type.set(LE, elf::SHT_RELA);
        }
        self.header.sh_entsize.set(LE, size as u64);
        self.bytes = Cow::Owned(bytes);
    }
}
