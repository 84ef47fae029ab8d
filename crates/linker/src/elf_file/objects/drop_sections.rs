//! Takes unloaded sections out of a linked file, with their headers and their names.

use std::borrow::Cow;

use object::pod::bytes_of_slice;
use object::read::elf::SectionHeader as _;

use super::editor::ElfEditor;
use super::reader::{ElfObject, ElfResult};
use super::records::SectionHeader;
use super::writer::FileLayout;
use crate::base::elf::{self, HeaderFields, LE, Sym, SymbolFields};

/// The new indexes of sections. Loaded sections keep theirs, because `.dynsym` holds them and must not change.
/// So a dropped section that comes before a loaded one leaves a null header behind.
struct SectionNumbering {
    /// By old index. `None` for a section that is dropped.
    new_indexes: Vec<Option<u16>>,
    last_loaded: usize,
}

impl<'a> ElfObject<'a> {
    /// A linked file without the unloaded sections whose names `is_unwanted` picks, in parts that are to be joined.
    /// `None` if it has no such section. All that is loaded stays where it is.
    pub fn without_sections(&self, is_unwanted: impl Fn(&[u8]) -> bool) -> ElfResult<Option<Vec<Cow<'a, [u8]>>>> {
        let is_dropped = |header: &SectionHeader| !header.has(elf::SHF_ALLOC) && is_unwanted(self.section_name(header));
        if !self.sections().iter().any(is_dropped) {
            return Ok(None);
        }
        if self.sections().len() >= usize::from(elf::SHN_LORESERVE) {
            return Err(self.error("it has more sections than the loader can read"));
        }
        let numbering = SectionNumbering::new(self.sections(), is_dropped);

        let mut editor = ElfEditor::new(self);
        rebuild_names(&mut editor, &numbering);
        for (index, header) in self.sections().iter().enumerate().skip(1) {
            if numbering.new_index(index).is_none() {
                editor.remove_section(index);
                continue;
            }
            if header.kind() == elf::SHT_SYMTAB && !header.has(elf::SHF_ALLOC) {
                let symbols = header.data_as_array(LE, self.input.bytes).map_err(|error| self.error(error))?;
                editor.set_contents(index, numbering.update_symbols(symbols));
            }
            numbering.update_links(editor.header_mut(index));
        }
        for (index, section) in std::mem::take(&mut editor.sections).into_iter().enumerate() {
            if numbering.has_header(index) {
                editor.sections.push(section);
            }
        }
        editor.section_names = numbering.new_index(editor.section_names).map_or(0, usize::from);
        editor.write(FileLayout::AfterLoaded).map(Some)
    }
}

/// Names the sections that stay in a new string table, unless the old one is loaded or holds other names too.
fn rebuild_names(editor: &mut ElfEditor<'_, '_>, numbering: &SectionNumbering) {
    let object = editor.object;
    let table = editor.section_names;
    let headers = object.sections();
    if headers[table].has(elf::SHF_ALLOC) || headers.iter().any(|header| HeaderFields::link(header) == table) {
        return;
    }
    let mut strings = vec![0];
    for (index, header) in headers.iter().enumerate().skip(1) {
        if numbering.new_index(index).is_some() {
            editor.header_mut(index).sh_name.set(LE, strings.len() as u32);
            strings.extend_from_slice(object.section_name(header));
            strings.push(0);
        }
    }
    editor.set_contents(table, strings);
}

impl SectionNumbering {
    fn new(headers: &[SectionHeader], is_dropped: impl Fn(&SectionHeader) -> bool) -> Self {
        let last_loaded = headers.iter().rposition(|header| header.has(elf::SHF_ALLOC)).unwrap_or(0);
        let mut numbering = Self { new_indexes: Vec::new(), last_loaded };
        let mut next = 0;
        for (index, header) in headers.iter().enumerate() {
            numbering.new_indexes.push(if is_dropped(header) { None } else { Some(next) });
            if numbering.has_header(index) {
                next += 1;
            }
        }
        numbering
    }

    fn has_header(&self, index: usize) -> bool {
        index <= self.last_loaded || self.new_index(index).is_some()
    }

    fn new_index(&self, index: usize) -> Option<u16> {
        *self.new_indexes.get(index)?
    }

    fn update_links(&self, header: &mut SectionHeader) {
        let renumber = |index: usize| self.new_index(index).map_or(0, u32::from);
        header.sh_link.set(LE, renumber(HeaderFields::link(header)));
        if header.has_info_link(LE) || matches!(header.kind(), elf::SHT_RELA | elf::SHT_REL) {
            header.sh_info.set(LE, renumber(header.info()));
        }
    }

    /// Every symbol keeps its index, which relocations may hold. One that loses its section becomes null or absolute.
    fn update_symbols(&self, symbols: &[Sym]) -> Vec<u8> {
        let mut symbols = symbols.to_vec();
        for symbol in &mut symbols {
            let section = symbol.raw_section().0;
            if section >= elf::SHN_LORESERVE {
                continue;
            }
            match self.new_index(section.into()) {
                Some(index) => symbol.st_shndx.set(LE, elf::SymbolSection(index)),
                None if symbol.binding() == elf::STB_LOCAL => *symbol = Sym::default(),
                None => symbol.st_shndx.set(LE, elf::SHN_ABS),
            }
        }
        bytes_of_slice(&symbols).to_vec()
    }
}
