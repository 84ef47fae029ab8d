//! Makes a changed copy of a host object.

use std::collections::BTreeMap;

use object::read::elf::FileHeader;
use object::{Pod, SectionIndex, elf, pod};
use offld_linker::{Input, Result, Store};

use super::{Header, LE, Object, Section, Symbol};
use crate::support::errors::damaged;

/// Changes to an object. It is copied at the first one.
pub(crate) struct Editor<'o, 'a> {
    object: &'o Object<'a>,
    bytes: Option<Vec<u8>>,
    /// What is to follow the contents of a section, by its index.
    additions: BTreeMap<usize, Vec<u8>>,
}

impl<'o, 'a> Editor<'o, 'a> {
    pub fn new(object: &'o Object<'a>) -> Self {
        Self { object, bytes: None, additions: BTreeMap::new() }
    }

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

    /// Adds a weak undefined symbol.
    pub fn declare_weak(&mut self, name: &[u8], visibility: elf::SymbolVisibility) -> Result<()> {
        let symbols = &self.object.symbols;
        let mut symbol = Symbol::default();
        symbol.st_name.set(LE, self.add_string(symbols.string_section(), name)?);
        symbol.set_st_info(elf::STB_WEAK, elf::STT_NOTYPE);
        symbol.st_other = symbol.st_other.with_visibility(visibility);
        self.additions.entry(symbols.section().0).or_default().extend(pod::bytes_of(&symbol));
        // The table of large section indexes has a word for each symbol.
        if symbols.shndx_section().0 != 0 {
            self.additions.entry(symbols.shndx_section().0).or_default().extend([0; 4]);
        }
        Ok(())
    }

    /// The object as it now is, under the same name. A section that has grown moves to the end.
    pub fn finish(mut self, store: &'a Store) -> Result<Input<'a>> {
        for (index, addition) in std::mem::take(&mut self.additions) {
            let section = self.object.section(SectionIndex(index))?;
            let contents = [&*self.copy_of(self.object.contents(section)?), &addition].concat();
            let bytes = self.bytes.get_or_insert_default();
            let start = bytes.len().next_multiple_of(align_of::<u64>());
            bytes.resize(start, 0);
            bytes.extend(&contents);
            self.change(section, |section| {
                section.sh_offset.set(LE, start as u64);
                section.sh_size.set(LE, contents.len() as u64);
            });
        }
        let input = &self.object.input;
        Ok(self.bytes.map_or_else(|| input.clone(), |bytes| input.with_bytes(store.keep(bytes))))
    }

    fn add_string(&mut self, table: SectionIndex, name: &[u8]) -> Result<u32> {
        let original = self.object.contents(self.object.section(table)?)?;
        let strings = self.additions.entry(table.0).or_default();
        let offset =
            u32::try_from(original.len() + strings.len()).map_err(|_| damaged(&self.object.input, "too many names"))?;
        strings.extend([name, b"\0"].concat());
        Ok(offset)
    }
}
