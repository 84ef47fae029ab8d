//! What resolution decides: the files that are loaded, and the meaning of each name.

use bitflags::bitflags;
use hashbrown::{HashMap, HashSet};

use crate::base::elf::{Name, Sym, Visibility};
use crate::base::ids::{FileId, IdVec, NameId};
use crate::input::InputFile;

/// What a name means.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Symbol {
    /// The file that defines it or, if none does, the first that refers to it.
    pub file: FileId,
    /// The index in that file's `globals`, or in [`Resolution::linker_defined`].
    pub index: u32,
    pub kind: SymbolKind,
    pub visibility: Visibility,
    pub uses: SymbolUses,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SymbolKind {
    #[default]
    Absent,
    Undefined,
    /// A file that is not loaded would define it.
    Lazy,
    Shared,
    Weak,
    Unique,
    Common,
    Strong,
    /// The linker or a script defines it.
    LinkerDefined,
}

bitflags! {
    /// What has been seen of a name.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct SymbolUses: u16 {
        /// An object or bitcode file refers to it.
        const REFERENCED = 1;
        /// Not only weakly.
        const STRONGLY = 1 << 1;
        /// Something needs it enough to load an archive member.
        const WANTED = 1 << 2;
        /// An ELF object has it.
        const IN_OBJECT = 1 << 3;
        /// A shared library has it, so a definition must be exported.
        const IN_LIBRARY = 1 << 4;
        /// A shared library defines it, under any version.
        const DEFINED_IN_LIBRARY = 1 << 5;
        /// An option or script needs it, so it is a root.
        const FORCED = 1 << 6;
        /// `--wrap` or a script changes its meaning.
        const REDEFINED = 1 << 7;
        /// A COMDAT group with this signature has been kept.
        const GROUP_CLAIMED = 1 << 8;
        /// A COMDAT group that was dropped defined it.
        const DISCARDED = 1 << 9;
        /// An object or bitcode file refers to it weakly.
        const WEAKLY = 1 << 15;
    }
}

impl SymbolUses {
    /// Whether the name may not stay null. A file whose definition was dropped counts on another, unless the name is
    /// known to be optional.
    #[inline]
    pub fn needs_definition(self) -> bool {
        self.contains(Self::STRONGLY) || (self.contains(Self::DISCARDED) && !self.contains(Self::WEAKLY))
    }
}

impl SymbolKind {
    /// Whether the output itself has a definition.
    pub fn is_defined(self) -> bool {
        self >= Self::Weak
    }
}

impl Symbol {
    pub fn definition<'a>(&self, files: &IdVec<FileId, InputFile<'a>>) -> Option<&'a Sym> {
        let is_from_file = (SymbolKind::Shared..=SymbolKind::Strong).contains(&self.kind);
        if is_from_file { files[self.file].global_symbol(self.index as usize) } else { None }
    }

    pub(super) fn set(&mut self, kind: SymbolKind, file: FileId, index: usize) {
        self.kind = kind;
        self.file = file;
        self.index = index as u32;
    }
}

#[derive(Default)]
pub(crate) struct Resolution {
    pub symbols: IdVec<NameId, Symbol>,
    pub is_loaded: IdVec<FileId, bool>,
    /// All files. A loaded member stands where it was extracted.
    pub order: Vec<FileId>,
    /// The loaded ELF objects, in order.
    pub objects: Vec<FileId>,
    /// The shared libraries, one for each soname.
    pub libraries: Vec<LoadedLibrary>,
    /// For each file, whether each of its COMDAT groups is kept.
    pub kept_groups: IdVec<FileId, Vec<bool>>,
    pub common_alignments: HashMap<NameId, u64>,
    /// The common symbols that some file does not mark as large, and so may reach with 32-bit offsets.
    pub small_commons: HashSet<NameId>,
    pub linker_defined: Vec<LinkerDefinedSymbol>,
    /// The script assignments that take effect, by index, and their symbols.
    pub assigned: HashMap<usize, NameId>,
    /// The names that a script assigns with a version, as it spells them.
    pub script_spellings: HashMap<NameId, Name>,
    /// The names with `@VERSION` that objects define or use, or that a script defines; ascending.
    pub versioned: Vec<NameId>,
    pub events: Vec<ResolutionEvent>,
}

#[derive(Clone, Copy)]
pub(crate) struct LoadedLibrary {
    pub file: FileId,
    /// Whether `--as-needed` was in force each time that it was named. GNU ld's rules clear it if they find a need.
    pub as_needed: bool,
}

/// A file, and an index in its `globals`.
#[derive(Clone, Copy)]
pub(crate) struct GlobalIndex {
    pub file: FileId,
    pub index: usize,
}

/// Something that a check or a listing may report.
pub(crate) enum ResolutionEvent {
    Extracted {
        member: FileId,
        name: NameId,
        by: FileId,
        is_backward: bool,
    },
    /// Two definitions, of which at least one is common or both are strong.
    Conflict {
        name: NameId,
        first: GlobalIndex,
        second: GlobalIndex,
    },
}

/// What a symbol that no file defines stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LinkerDefined {
    ElfHeader,
    GotBase,
    EndOfText,
    EndOfData,
    End,
    StartOfBss,
    /// The bounds of an output section.
    Start(Name),
    Stop(Name),
    /// The bounds of the `IRELATIVE` relocations, which a static program applies itself.
    IndirectStart,
    IndirectStop,
    TlsModuleBase,
    /// The absolute symbol that has the name of a version.
    Version,
    Script {
        is_address: bool,
    },
}

pub(crate) struct LinkerDefinedSymbol {
    pub name: NameId,
    pub meaning: LinkerDefined,
}
