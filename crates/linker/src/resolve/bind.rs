//! The bind pass: for each name, whether it is exported and preemptible, and its version. Each name is bound alone.

use std::os::unix::ffi::OsStrExt;

use bitflags::bitflags;

use super::names::NameTable;
use super::patterns::{GLOBAL, LOCAL, SymbolPatterns};
use super::redirect::{VersionedName, split_version};
use super::resolution::{LinkerDefined, LoadedLibrary, Resolution, Symbol, SymbolKind, SymbolUses};
use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{self, Name, Sym, SymbolFields, SymbolType, Visibility, show};
use crate::base::ids::{FileId, IdVec, NameId, SectionId};
use crate::input::InputFile;
use crate::options::{Options, Symbolic};

/// The bit of a version index that says that it is not the default one.
const HIDDEN_VERSION: u16 = 0x8000;

pub(crate) struct Bindings {
    pub of_name: IdVec<NameId, Binding>,
    /// A copy of each name's defining symbol, or an undefined one. Later passes read these several times, and the
    /// originals are scattered over all inputs.
    pub(super) definitions: IdVec<NameId, Sym>,
    /// The versions that the output defines, from index 2 on.
    pub version_names: Vec<Name>,
    /// For each of those, the versions that it inherits from.
    pub version_parents: Vec<Vec<Name>>,
    /// Whether the output has a dynamic symbol table.
    pub is_dynamic: bool,
}

/// All that a relocation needs to know of a global symbol, but for its address.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Binding {
    pub section: SectionId,
    pub flags: SymbolFlags,
    pub version: u16,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct SymbolFlags: u16 {
        /// The loader decides which definition is used.
        const PREEMPTIBLE = 1;
        /// Its value does not move with the load address.
        const ABSOLUTE = 1 << 1;
        const UNDEFINED = 1 << 2;
        /// Undefined, and a use of it is reported.
        const MISSING = 1 << 3;
        /// A shared library defines it.
        const IMPORTED = 1 << 4;
        const FUNCTION = 1 << 5;
        /// An `STT_GNU_IFUNC` that is not preemptible.
        const IFUNC = 1 << 6;
        const THREAD_LOCAL = 1 << 7;
        /// Defined here, and in the dynamic symbol table.
        const EXPORTED = 1 << 8;
        /// Written as `STB_LOCAL`.
        const LOCALIZED = 1 << 9;
        /// The linker or a script defines it.
        const LINKER_DEFINED = 1 << 10;
    }
}

impl SymbolFlags {
    #[inline]
    pub fn of_type(kind: SymbolType) -> Self {
        match kind {
            elf::STT_FUNC => Self::FUNCTION,
            elf::STT_GNU_IFUNC => Self::FUNCTION | Self::IFUNC,
            elf::STT_TLS => Self::THREAD_LOCAL,
            _ => Self::empty(),
        }
    }
}

pub(super) fn run(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &Resolution,
    patterns: &SymbolPatterns,
    diagnostics: &mut Diagnostics,
) -> Bindings {
    let _span = tracing::info_span!("bind").entered();
    let has_libraries = !resolution.libraries.is_empty();
    let mut may_be_needed: IdVec<FileId, bool> = vec![false; files.len()].into();
    for &LoadedLibrary { file, as_needed } in &resolution.libraries {
        let is_used = |&name: &NameId| {
            let symbol = &resolution.symbols[name];
            symbol.file == file && symbol.kind == SymbolKind::Shared && symbol.uses.contains(SymbolUses::STRONGLY)
        };
        may_be_needed[file] = !as_needed || names.of_file[file].iter().chain(&resolution.versioned).any(is_used);
    }
    let binder = Binder {
        options,
        files,
        names,
        resolution,
        patterns,
        may_be_needed,
        is_excluded: files.iter().map(|file| is_excluded(options, file)).collect(),
        is_dynamic: !options.is_relocatable() && (has_libraries || options.is_position_independent()),
        has_dynamic_weak: options.symbols.dynamic_undefined_weak.unwrap_or(has_libraries || options.is_shared()),
    };
    let undefined = elf::blank_symbol(elf::STB_GLOBAL, elf::STT_NOTYPE);
    let definitions = resolution.symbols.par_map(|_, symbol| *symbol.definition(files).unwrap_or(&undefined));
    let of_name = resolution.symbols.par_map(|name, symbol| binder.bind(name, symbol, &definitions[name]));
    if options.is_shared() {
        binder.check_versions(&of_name, diagnostics);
    }
    Bindings {
        of_name,
        definitions,
        version_names: patterns.version_names.clone(),
        version_parents: patterns.parents(),
        is_dynamic: binder.is_dynamic,
    }
}

/// What becomes of a use of a name that nothing defines.
pub(crate) fn undefined_policy(options: &Options, symbol: &Symbol, name: &[u8]) -> Policy {
    // The loader cannot supply what is hidden, what was meant to come from this link, or a version of no library.
    let is_hopeless =
        symbol.visibility != Visibility::Default || symbol.uses.contains(SymbolUses::DISCARDED) || name.contains(&b'@');
    if is_hopeless {
        return options.checks.error_policy();
    }
    if options.checks.may_stay_undefined.iter().any(|ignored| ignored == name) {
        return Policy::Ignore;
    }
    match options.checks.undefined {
        None if options.is_shared() => Policy::Ignore,
        None | Some(Policy::Error) => options.checks.error_policy(),
        Some(policy) => policy,
    }
}

/// Whether `--exclude-libs` names the file's archive.
fn is_excluded(options: &Options, file: &InputFile<'_>) -> bool {
    if file.input.name.member.is_none() || options.symbols.exclude_libs.is_empty() {
        return false;
    }
    let archive = file.input.name.path.file_name().unwrap_or_default().as_bytes();
    let matches = |name: &Name| name == b"ALL" || name == archive || archive.strip_suffix(b".a") == Some(name);
    options.symbols.exclude_libs.iter().any(matches)
}

/// The parts of `base@version` or `base@@version`.
struct StatedVersion<'a> {
    full: &'a [u8],
    base: &'a [u8],
    version: &'a [u8],
    is_default: bool,
}

struct Binder<'r, 'a> {
    options: &'r Options,
    files: &'r IdVec<FileId, InputFile<'a>>,
    names: &'r NameTable<'a>,
    resolution: &'r Resolution,
    patterns: &'r SymbolPatterns,
    /// False for an `--as-needed` library that only weak references use, which are then undefined.
    may_be_needed: IdVec<FileId, bool>,
    is_excluded: IdVec<FileId, bool>,
    is_dynamic: bool,
    has_dynamic_weak: bool,
}

impl Binder<'_, '_> {
    #[inline]
    fn bind(&self, name: NameId, symbol: &Symbol, definition: &Sym) -> Binding {
        let is_used = symbol.uses.intersects(SymbolUses::IN_OBJECT | SymbolUses::REFERENCED | SymbolUses::FORCED);
        let flags = match symbol.kind {
            kind if kind.is_defined() => return self.bind_defined(name, symbol, definition),
            SymbolKind::Absent => SymbolFlags::UNDEFINED | SymbolFlags::ABSOLUTE,
            _ if !is_used => SymbolFlags::UNDEFINED | SymbolFlags::ABSOLUTE,
            SymbolKind::Shared if self.may_be_needed[symbol.file] && symbol.visibility == Visibility::Default => {
                (SymbolFlags::of_type(definition.kind()) - SymbolFlags::IFUNC)
                    | SymbolFlags::IMPORTED
                    | SymbolFlags::PREEMPTIBLE
            }
            _ => self.undefined_flags(name, symbol),
        };
        Binding { section: SectionId::default(), flags, version: GLOBAL }
    }

    fn undefined_flags(&self, name: NameId, symbol: &Symbol) -> SymbolFlags {
        let is_missing = symbol.uses.needs_definition();
        let is_dynamic =
            self.is_dynamic && symbol.visibility == Visibility::Default && (is_missing || self.has_dynamic_weak);
        let mut flags = SymbolFlags::UNDEFINED;
        flags |= if is_dynamic { SymbolFlags::PREEMPTIBLE } else { SymbolFlags::ABSOLUTE };
        if is_missing && undefined_policy(self.options, symbol, self.names.text[name]) != Policy::Ignore {
            flags |= SymbolFlags::MISSING;
        }
        flags
    }

    fn bind_defined(&self, name: NameId, symbol: &Symbol, definition: &Sym) -> Binding {
        let (section, mut flags) = self.place(symbol, definition);
        if self.options.is_relocatable() {
            return Binding { section, flags, version: GLOBAL };
        }
        let version = self.version(name, symbol);
        let options = self.options;
        if symbol.visibility >= Visibility::Hidden || version == LOCAL {
            flags |= SymbolFlags::LOCALIZED;
        } else if options.is_shared() {
            flags |= SymbolFlags::EXPORTED;
            let is_preemptible = !self.is_symbolic(symbol, flags) || self.is_listed(name, symbol, definition);
            if is_preemptible && symbol.visibility == Visibility::Default {
                flags = (flags - SymbolFlags::IFUNC) | SymbolFlags::PREEMPTIBLE;
            }
        } else if self.is_dynamic {
            let is_asked = options.symbols.export_dynamic || symbol.uses.contains(SymbolUses::IN_LIBRARY);
            flags.set(SymbolFlags::EXPORTED, is_asked || self.is_listed(name, symbol, definition));
        }
        Binding { section, flags, version }
    }

    /// Whether a dynamic list, or an option that stands for one, has a name.
    #[inline]
    fn is_listed(&self, name: NameId, symbol: &Symbol, definition: &Sym) -> bool {
        // A symbol in bytecode has no type yet. LTO must keep it, and the link of the machine code decides.
        let may_be_data =
            || matches!(definition.kind(), elf::STT_OBJECT | elf::STT_COMMON) || self.files[symbol.file].is_bytecode();
        (self.options.symbols.lists_all_data && may_be_data()) || self.patterns.is_listed(name, self.names.text[name])
    }

    /// The section of a definition, and the flags that follow from its place and type.
    #[inline]
    fn place(&self, symbol: &Symbol, definition: &Sym) -> (SectionId, SymbolFlags) {
        let file = &self.files[symbol.file];
        // No ELF file has the symbol: it is the linker's own, or it is in bitcode.
        if definition.raw_section() == elf::SHN_UNDEF {
            let mut flags = SymbolFlags::LINKER_DEFINED;
            if symbol.kind == SymbolKind::LinkerDefined {
                match self.resolution.linker_defined[symbol.index as usize].meaning {
                    LinkerDefined::Script { is_address: false } | LinkerDefined::Version => {
                        flags |= SymbolFlags::ABSOLUTE
                    }
                    LinkerDefined::TlsModuleBase => flags |= SymbolFlags::THREAD_LOCAL,
                    _ => {}
                }
            }
            return (SectionId::default(), flags);
        }
        let index = file.object.section_of(file.object.first_global + symbol.index as usize, definition);
        let flags = SymbolFlags::of_type(definition.kind());
        if file.input.flags.just_symbols || (index == 0 && symbol.kind != SymbolKind::Common) {
            return (SectionId::default(), flags | SymbolFlags::ABSOLUTE);
        }
        (SectionId::new(symbol.file, index), flags)
    }

    /// Whether references from within a shared library bind to its own definition.
    fn is_symbolic(&self, symbol: &Symbol, flags: SymbolFlags) -> bool {
        // A dynamic list names all that may be preempted.
        if !self.options.symbols.dynamic_lists.is_empty() || self.options.symbols.lists_all_data {
            return true;
        }
        let is_function = flags.contains(SymbolFlags::FUNCTION) && !flags.contains(SymbolFlags::IFUNC);
        let is_weak = symbol.kind == SymbolKind::Weak;
        match self.options.symbols.symbolic {
            Symbolic::None => false,
            Symbolic::All => true,
            Symbolic::Functions => is_function,
            Symbolic::NonWeak => !is_weak,
            Symbolic::NonWeakFunctions => is_function && !is_weak,
        }
    }

    /// The version in the defining symbol's own name, or in the name that a script assigns.
    fn stated_version(&self, name: NameId, symbol: &Symbol) -> Option<StatedVersion<'_>> {
        if self.resolution.versioned.is_empty() {
            return None;
        }
        let file = &self.files[symbol.file];
        let index = symbol.index as usize;
        let full = match self.resolution.script_spellings.get(&name) {
            Some(spelling) => spelling,
            None if symbol.kind == SymbolKind::LinkerDefined || !file.globals[index].has_version => return None,
            None => file.full_global_name(index),
        };
        let VersionedName { base, version } = split_version(full);
        let version = version.filter(|version| !version.is_empty())?;
        Some(StatedVersion { full, base, version, is_default: full[base.len()..].starts_with(b"@@") })
    }

    #[inline]
    fn version(&self, name: NameId, symbol: &Symbol) -> u16 {
        if symbol.kind == SymbolKind::LinkerDefined
            && self.resolution.linker_defined[symbol.index as usize].meaning == LinkerDefined::Version
        {
            return self.patterns.version_index(self.names.text[name]).unwrap_or(GLOBAL);
        }
        // The look-up comes first even for an excluded file, since it records which patterns are used.
        let version = match self.stated_version(name, symbol) {
            Some(stated) => self.index_of_stated(name, &stated),
            None => self.patterns.version_of(name, self.names.text[name]),
        };
        if self.is_excluded[symbol.file] { LOCAL } else { version }
    }

    fn index_of_stated(&self, name: NameId, stated: &StatedVersion<'_>) -> u16 {
        if self.patterns.hides_versioned(name, stated.base, stated.version, stated.is_default) {
            return LOCAL;
        }
        match self.patterns.version_index(stated.version) {
            Some(index) if stated.is_default => index,
            Some(index) => index | HIDDEN_VERSION,
            None => GLOBAL,
        }
    }

    fn check_versions(&self, bindings: &IdVec<NameId, Binding>, diagnostics: &mut Diagnostics) {
        for &name in &self.resolution.versioned {
            let symbol = &self.resolution.symbols[name];
            if symbol.kind.is_defined()
                && bindings[name].version == GLOBAL
                && let Some(stated) = self.stated_version(name, symbol)
            {
                let file = &self.files[symbol.file];
                let full = show(stated.full);
                let version = show(stated.version);
                diagnostics.add(
                    self.options.checks.error_policy(),
                    format!("{}: symbol {full} has undefined version {version}", file.input.name),
                );
            }
        }
    }
}
