//! A relocatable object: its sections, symbols and groups.

use std::ops::Deref;

use object::U32;

use super::error::{ParseResult, damaged};
use super::section_table::SectionTable;
use crate::base::elf::{self, HeaderFields, LE, SectionHeader, Sym, SymbolFields};

#[derive(Default)]
pub(crate) struct ObjectFile<'a> {
    table: SectionTable<'a>,
    pub symbols: &'a [Sym],
    pub first_global: usize,
    strings: &'a [u8],
    pub extended_indexes: &'a [U32<LE>],
    pub groups: Vec<SectionGroup<'a>>,
    /// The symbols whose names are the last entries of the file's `globals`.
    pub local_signatures: Vec<u32>,
    pub has_excluded_payload: bool,
    /// Whether it has the bytecode that GCC's `-foffload` keeps for devices.
    pub has_gcc_offload: bool,
}

pub(crate) struct SectionGroup<'a> {
    /// The index of the `SHT_GROUP` section.
    pub section: u32,
    /// Its index in the file's `signatures`, if it is a COMDAT group.
    pub comdat: Option<u32>,
    members: &'a [U32<LE>],
}

impl SectionGroup<'_> {
    /// Section indexes, all in range.
    pub fn members(&self) -> impl Iterator<Item = usize> + Clone {
        self.members.iter().map(|member| member.get(LE) as usize)
    }
}

impl<'a> Deref for ObjectFile<'a> {
    type Target = SectionTable<'a>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

impl<'a> ObjectFile<'a> {
    /// An object of which only the section table has been read.
    pub fn new(table: SectionTable<'a>) -> Self {
        Self { table, ..Self::default() }
    }

    /// The index of the section that holds a symbol; 0 if none does, or if the index is out of range.
    #[inline]
    pub fn section_of(&self, index: usize, symbol: &Sym) -> usize {
        let section = match symbol.raw_section() {
            elf::SHN_XINDEX => self.extended_indexes.get(index).map_or(0, |word| word.get(LE) as usize),
            section if section.0 >= elf::SHN_LORESERVE => 0,
            section => usize::from(section.0),
        };
        if section < self.headers.len() { section } else { 0 }
    }

    #[inline]
    pub fn symbol_name(&self, symbol: &Sym) -> &'a [u8] {
        elf::string_at(self.symbol_text(symbol), 0)
    }

    /// The name and all that follows it in the string table.
    #[inline]
    pub fn symbol_text(&self, symbol: &Sym) -> &'a [u8] {
        self.strings.get(symbol.st_name.get(LE) as usize..).unwrap_or_default()
    }

    #[inline]
    /// The name of an entry of the file's `globals`, and all that follows it in its string table.
    pub fn global_text(&self, index: usize) -> &'a [u8] {
        match self.symbols.get(self.first_global + index) {
            Some(symbol) => self.symbol_text(symbol),
            None => self.signature_text(self.local_signatures[self.first_global + index - self.symbols.len()] as usize),
        }
    }

    /// A section symbol has no name of its own, and stands for its section's.
    pub fn signature_text(&self, index: usize) -> &'a [u8] {
        let symbol = &self.symbols[index];
        match symbol.kind() {
            elf::STT_SECTION => self.unterminated_name(&self.headers[self.section_of(index, symbol)]),
            _ => self.symbol_text(symbol),
        }
    }

    pub fn read_symbol_table(&mut self, header: &SectionHeader) -> ParseResult<()> {
        self.symbols = elf::records(self.raw_contents(header));
        self.strings = self.strings_in(header.link())?;
        self.first_global = header.info();
        if self.first_global > self.symbols.len() || (self.first_global == 0 && !self.symbols.is_empty()) {
            return Err(damaged("invalid sh_info in symbol table"));
        }
        if self.symbols[..self.first_global].last().is_some_and(|symbol| symbol.binding() != elf::STB_LOCAL) {
            return Err(damaged(format_args!("global symbol {} is among the local ones", self.first_global - 1)));
        }
        Ok(())
    }

    /// `comdats` counts the COMDAT groups that have been read.
    pub fn read_group(&mut self, index: usize, header: &SectionHeader, comdats: &mut u32) -> ParseResult<()> {
        let words: &[U32<LE>] = elf::records(self.raw_contents(header));
        let Some((flags, members)) = words.split_first() else { return Err(damaged("empty SHT_GROUP")) };
        let mut group = SectionGroup { section: index as u32, comdat: None, members };
        if flags.get(LE) & !elf::GRP_COMDAT.0 != 0 {
            return Err(damaged("a SHT_GROUP has unknown flags"));
        }
        if flags.get(LE) & elf::GRP_COMDAT.0 != 0 {
            group.comdat = Some(*comdats);
            *comdats += 1;
        }
        if group.members().any(|member| member == 0 || member >= self.headers.len()) {
            return Err(damaged("invalid section index in group"));
        }
        self.groups.push(group);
        Ok(())
    }
}
