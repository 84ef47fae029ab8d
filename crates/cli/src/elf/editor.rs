//! Makes a changed copy of a host object.

use std::collections::BTreeMap;

use object::read::elf::FileHeader;
use object::{Pod, SectionIndex, pod};
use offld_linker::{Input, Result, Store};

use super::{Header, LE, Object, Section, Symbol};
use crate::errors::damaged;

/// Changes to an object. It is copied at the first one.
pub(crate) struct Editor<'o, 'a> {
    object: &'o Object<'a>,
    bytes: Option<Vec<u8>>,
    /// The string tables that have grown, by section index.
    string_tables: BTreeMap<usize, Vec<u8>>,
}

impl<'o, 'a> Editor<'o, 'a> {
    pub fn new(object: &'o Object<'a>) -> Self {
        Self { object, bytes: None, string_tables: BTreeMap::new() }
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
