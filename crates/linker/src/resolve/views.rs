//! What callers may see of a resolved link, to do LTO and device links around it.

use super::bind::SymbolFlags;
use super::resolution::{SymbolKind, SymbolUses};
use super::resolved::Resolved;
use crate::base::elf::Visibility;
use crate::base::ids::{FileId, NameId};
use crate::base::input::Input;
use crate::elf_file::SectionGroup;
use crate::input::{FileFormat, SymbolClass};

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A relocatable ELF object.
    Object,
    /// A shared library.
    Shared,
    /// LLVM bitcode. For a fat LTO object that is used as such, `input` is its bitcode.
    Bitcode,
    /// An ELF object with GCC's LTO bytecode.
    GccBytecode,
}

/// One file of a resolved link.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileView<'a> {
    /// Its id.
    pub id: FileId,
    /// The input. `flags.lazy` is still set only if the file was not loaded.
    pub input: Input<'a>,
    /// What it holds.
    pub kind: FileKind,
    /// Whether it is an object with `SHF_EXCLUDE` sections of a type that unlinked device code has.
    pub has_excluded_payload: bool,
    /// Whether it is an object with the bytecode that GCC's `-foffload` keeps for devices.
    pub has_gcc_offload: bool,
}

/// How a global name was resolved.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SymbolView<'a> {
    /// The name.
    pub name: &'a [u8],
    /// The file that defines it, and the symbol's index in that file's symbol table.
    pub definition: Option<(FileId, usize)>,
    /// Whether it goes in the dynamic symbol table.
    pub exported: bool,
    /// Whether anything but bitcode needs it: machine code, a script, an option.
    pub used_outside_bitcode: bool,
    /// Whether the linker changes what it means, by `--wrap` or an assignment, so that it must not be inlined.
    pub redefined: bool,
    /// Whether it is a number, which does not move with the load address.
    pub absolute: bool,
    /// The strictest visibility seen.
    pub visibility: Visibility,
}

impl<'a> Resolved<'a> {
    /// All files in link order: a loaded member stands where it was extracted.
    pub fn files(&self) -> Vec<FileView<'a>> {
        let view = |&id: &FileId| {
            let file = &self.files[id];
            let kind = match file.format {
                FileFormat::Object => FileKind::Object,
                FileFormat::Library(_) => FileKind::Shared,
                FileFormat::Bitcode(_) => FileKind::Bitcode,
                FileFormat::GccBytecode(_) => FileKind::GccBytecode,
                FileFormat::Internal(_) | FileFormat::Ignored => return None,
            };
            let mut input = file.input.clone();
            input.flags.lazy = !self.resolution.is_loaded[id] && kind != FileKind::Shared;
            Some(FileView {
                id,
                input,
                kind,
                has_excluded_payload: file.object.has_excluded_payload,
                has_gcc_offload: file.object.has_gcc_offload,
            })
        };
        self.resolution.order.iter().filter_map(view).collect()
    }

    /// Looks up a global name.
    pub fn symbol(&self, name: &[u8]) -> Option<SymbolView<'a>> {
        let name = self.names.find(name).filter(|&name| self.resolution.symbols[name].kind != SymbolKind::Absent)?;
        Some(self.view(name))
    }

    /// The global symbols of a file, defined or not, each with its index in the file's symbol table.
    pub fn symbols_of(&self, file: FileId) -> Vec<(usize, SymbolView<'a>)> {
        let file = self.first_mention(file);
        let first = self.files[file].object.first_global;
        let mut symbols = Vec::new();
        for (index, global) in self.files[file].globals.iter().enumerate() {
            if global.class != SymbolClass::Mention {
                symbols.push((first + index, self.view(self.names.of_file[file][index])));
            }
        }
        symbols
    }

    /// The ELF indexes of a file's sections that are in a COMDAT group that another file won.
    pub fn discarded_sections(&self, file: FileId) -> impl Iterator<Item = usize> {
        let kept = &self.resolution.kept_groups[file];
        let has_lost =
            |group: &&SectionGroup<'_>| group.comdat.is_some_and(|index| kept.get(index as usize) == Some(&false));
        self.files[file].object.groups.iter().filter(has_lost).flat_map(SectionGroup::members)
    }

    /// The symbols of a library that is named again are read only the first time.
    fn first_mention(&self, file: FileId) -> FileId {
        let place =
            |id: FileId| self.files[id].library().and(self.files[id].input.origin).map(|it| (it.identity, it.offset));
        if place(file).is_none() || !self.files[file].globals.is_empty() {
            return file;
        }
        self.files.ids().find(|&id| place(id) == place(file)).unwrap_or(file)
    }

    fn view(&self, name: NameId) -> SymbolView<'a> {
        let symbol = &self.resolution.symbols[name];
        let is_from_file = (SymbolKind::Shared..=SymbolKind::Strong).contains(&symbol.kind);
        let index = self.files[symbol.file].object.first_global + symbol.index as usize;
        let is_used = symbol.uses.intersects(SymbolUses::IN_OBJECT | SymbolUses::FORCED | SymbolUses::REDEFINED);
        SymbolView {
            name: self.names.text[name],
            definition: if is_from_file { Some((symbol.file, index)) } else { None },
            exported: self.bindings.of_name[name].flags.contains(SymbolFlags::EXPORTED),
            used_outside_bitcode: is_used
                || self.options.is_relocatable()
                || self.resolution.versioned.binary_search(&name).is_ok(),
            redefined: symbol.uses.contains(SymbolUses::REDEFINED),
            absolute: symbol.kind.is_defined() && self.bindings.of_name[name].flags.contains(SymbolFlags::ABSOLUTE),
            visibility: symbol.visibility,
        }
    }
}
