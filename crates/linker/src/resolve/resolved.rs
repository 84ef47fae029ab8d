//! The result of symbol resolution, and the look-ups that later passes make in it.

use std::borrow::Cow;

use super::bind::Bindings;
use super::names::NameTable;
use super::resolution::{Resolution, SymbolKind, SymbolUses};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, SectionHeader, Sym, SymbolFields};
use crate::base::ids::{FileId, IdVec, NameId, SectionId};
use crate::input::{InputFile, Location};
use crate::options::Options;

/// A link whose symbols are resolved.
pub struct Resolved<'a> {
    pub(crate) options: &'a Options,
    pub(crate) files: IdVec<FileId, InputFile<'a>>,
    pub(crate) names: NameTable<'a>,
    pub(crate) resolution: Resolution,
    pub(crate) bindings: Bindings,
    pub(crate) warnings: Diagnostics,
}

impl<'a> Resolved<'a> {
    /// The ELF symbol that defines a name, in an object or a library.
    #[inline]
    pub(crate) fn definition(&self, name: NameId) -> Option<&Sym> {
        let definition = &self.bindings.definitions[name];
        if definition.raw_section() == elf::SHN_UNDEF { None } else { Some(definition) }
    }

    /// A name for a message.
    pub(crate) fn spell(&self, name: &[u8]) -> String {
        self.options.spell(name)
    }

    pub(crate) fn spell_global(&self, name: NameId) -> String {
        self.spell(self.names.text[name])
    }

    /// A common symbol grows to the size that a library gives it, since the library will use it.
    #[inline]
    pub(crate) fn size_of(&self, name: NameId) -> u64 {
        let symbol = &self.resolution.symbols[name];
        let mut size = self.definition(name).map_or(0, Sym::size);
        if symbol.kind == SymbolKind::Common && symbol.uses.contains(SymbolUses::DEFINED_IN_LIBRARY) {
            for library in &self.resolution.libraries {
                if let Some(index) = self.names.of_file[library.file].iter().position(|&other| other == name) {
                    size = size.max(self.files[library.file].global_symbol(index).map_or(0, Sym::size));
                }
            }
        }
        size
    }

    #[inline]
    pub(crate) fn is_imported(&self, name: NameId) -> bool {
        self.resolution.symbols[name].kind == SymbolKind::Shared
    }

    #[inline]
    pub(crate) fn header(&self, section: SectionId) -> &'a SectionHeader {
        &self.files[section.file].object.headers[section.index as usize]
    }

    /// The section that defines a symbol of an object, in whichever file won. `None` if the index is out of range.
    pub(crate) fn section_of_symbol(&self, file: FileId, index: usize) -> Option<SectionId> {
        let object = &self.files[file].object;
        match index.checked_sub(object.first_global) {
            Some(global) => Some(self.bindings.of_name[*self.names.of_file[file].get(global)?].section),
            None => Some(SectionId::new(file, object.section_of(index, &object.symbols[index]))),
        }
    }

    pub(crate) fn section_name(&self, section: SectionId) -> Cow<'a, str> {
        elf::show(self.files[section.file].object.name(self.header(section)))
    }

    /// `file:(section)`.
    pub(crate) fn describe(&self, section: SectionId) -> String {
        format!("{}:({})", self.files[section.file].input.name, self.section_name(section))
    }

    /// A place in an input section, for a message.
    pub(crate) fn location(&self, section: SectionId, offset: u64) -> Location<'_, 'a> {
        Location::new(self.options, &self.files[section.file], section.index as usize, offset)
    }

    /// The id of a name that this link defines.
    pub(crate) fn find_defined(&self, name: &[u8]) -> Option<NameId> {
        self.names.find(name).filter(|&id| self.resolution.symbols[id].kind.is_defined())
    }
}
