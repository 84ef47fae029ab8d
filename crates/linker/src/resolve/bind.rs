//! The bind pass: for each name, whether it is exported and preemptible, and its version. Each name is bound alone.

use std::os::unix::ffi::OsStrExt;

use bitflags::bitflags;

use super::patterns::{GLOBAL, LOCAL, Patterns};
use super::{Kind, Provided, Resolution, Symbol, Uses, split_version};
use crate::diagnostics::Diagnostics;
use crate::elf::{self, Sym, SymbolFields, SymbolType, show};
use crate::files::File;
use crate::ids::{FileId, IdVec, NameId, SectionId};
use crate::names::Names;
use crate::options::{Name, Options, Policy, Symbolic, Visibility};

/// The bit of a version index that says that it is not the default one.
const HIDDEN_VERSION: u16 = 0x8000;

pub(crate) struct Bindings {
    pub of_name: IdVec<NameId, Binding>,
    /// A copy of each name's defining symbol, or an undefined one. Later passes read these several times, and the
    /// originals are scattered over all inputs.
    pub(super) definitions: IdVec<NameId, Sym>,
    /// The versions that the output defines, from index 2 on.
    pub version_names: Vec<Name>,
    /// Whether the output has a dynamic symbol table.
    pub is_dynamic: bool,
}

/// All that a relocation needs to know of a global symbol, but for its address.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Binding {
    pub section: SectionId,
    pub facts: Facts,
    pub version: u16,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Facts: u16 {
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
        const INDIRECT = 1 << 6;
        const THREAD_LOCAL = 1 << 7;
        /// Defined here, and in the dynamic symbol table.
        const EXPORTED = 1 << 8;
        /// Written as `STB_LOCAL`.
        const LOCALIZED = 1 << 9;
        /// The linker or a script defines it.
        const PROVIDED = 1 << 10;
    }
}

impl Facts {
    #[inline]
    pub fn of_type(kind: SymbolType) -> Self {
        match kind {
            elf::STT_FUNC => Self::FUNCTION,
            elf::STT_GNU_IFUNC => Self::FUNCTION | Self::INDIRECT,
            elf::STT_TLS => Self::THREAD_LOCAL,
            _ => Self::empty(),
        }
    }
}

pub(super) fn run(
    options: &Options,
    files: &IdVec<FileId, File<'_>>,
    names: &Names<'_>,
    resolution: &Resolution,
    patterns: &Patterns,
    found: &mut Diagnostics,
) -> Bindings {
    let _span = tracing::info_span!("bind").entered();
    let has_libraries = !resolution.libraries.is_empty();
    let mut may_be_needed: IdVec<FileId, bool> = vec![false; files.len()].into();
    for &(file, as_needed) in &resolution.libraries {
        let is_used = |&name: &NameId| {
            let symbol = &resolution.symbols[name];
            symbol.file == file && symbol.kind == Kind::Shared && symbol.uses.contains(Uses::STRONGLY)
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
    if !options.is_relocatable() {
        binder.check_versions(&of_name, found);
    }
    Bindings { of_name, definitions, version_names: patterns.version_names.clone(), is_dynamic: binder.is_dynamic }
}

/// What becomes of a use of a name that nothing defines.
pub(crate) fn undefined_policy(options: &Options, symbol: &Symbol, name: &[u8]) -> Policy {
    // The loader cannot supply what is hidden, what was meant to come from this link, or a version of no library.
    let is_hopeless =
        symbol.visibility != Visibility::Default || symbol.uses.contains(Uses::DISCARDED) || name.contains(&b'@');
    match options.checks.undefined {
        _ if is_hopeless => options.checks.error_policy(),
        None if options.is_shared() => Policy::Ignore,
        None | Some(Policy::Error) => options.checks.error_policy(),
        Some(policy) => policy,
    }
}

/// `--exclude-libs`.
fn is_excluded(options: &Options, file: &File<'_>) -> bool {
    let archive = || file.input.name.path.file_name().unwrap_or_default().as_bytes();
    let names = |name: &Name| name == b"ALL" || name == archive() || archive().strip_suffix(b".a") == Some(name);
    file.input.name.member.is_some() && options.symbols.exclude_libs.iter().any(names)
}

struct Binder<'r, 'a> {
    options: &'r Options,
    files: &'r IdVec<FileId, File<'a>>,
    names: &'r Names<'a>,
    resolution: &'r Resolution,
    patterns: &'r Patterns,
    /// False for an `--as-needed` library that only weak references use, which are then undefined.
    may_be_needed: IdVec<FileId, bool>,
    is_excluded: IdVec<FileId, bool>,
    is_dynamic: bool,
    has_dynamic_weak: bool,
}

impl Binder<'_, '_> {
    #[inline]
    fn bind(&self, name: NameId, symbol: &Symbol, definition: &Sym) -> Binding {
        let is_used = symbol.uses.intersects(Uses::IN_OBJECT | Uses::REFERENCED | Uses::FORCED);
        let facts = match symbol.kind {
            kind if kind.is_defined() => return self.bind_defined(name, symbol, definition),
            Kind::Absent => Facts::UNDEFINED | Facts::ABSOLUTE,
            _ if !is_used => Facts::UNDEFINED | Facts::ABSOLUTE,
            Kind::Shared if self.may_be_needed[symbol.file] && symbol.visibility == Visibility::Default => {
                (Facts::of_type(definition.kind()) - Facts::INDIRECT) | Facts::IMPORTED | Facts::PREEMPTIBLE
            }
            _ => self.undefined_facts(name, symbol),
        };
        Binding { section: SectionId::default(), facts, version: GLOBAL }
    }

    fn undefined_facts(&self, name: NameId, symbol: &Symbol) -> Facts {
        let is_missing = symbol.uses.intersects(Uses::STRONGLY | Uses::DISCARDED);
        let is_dynamic =
            self.is_dynamic && symbol.visibility == Visibility::Default && (is_missing || self.has_dynamic_weak);
        let mut facts = Facts::UNDEFINED | if is_dynamic { Facts::PREEMPTIBLE } else { Facts::ABSOLUTE };
        facts.set(
            Facts::MISSING,
            is_missing && undefined_policy(self.options, symbol, self.names.text[name]) != Policy::Ignore,
        );
        facts
    }

    fn bind_defined(&self, name: NameId, symbol: &Symbol, definition: &Sym) -> Binding {
        let (section, mut facts) = self.place(symbol, definition);
        if self.options.is_relocatable() {
            return Binding { section, facts, version: GLOBAL };
        }
        let (version, text) = (self.version(name, symbol), self.names.text[name]);
        let options = self.options;
        if symbol.visibility >= Visibility::Hidden || version == LOCAL {
            facts |= Facts::LOCALIZED;
        } else if options.is_shared() {
            facts |= Facts::EXPORTED;
            let is_preemptible = !self.is_symbolic(symbol, facts) || self.patterns.is_listed(name, text);
            if is_preemptible && symbol.visibility == Visibility::Default {
                facts = (facts - Facts::INDIRECT) | Facts::PREEMPTIBLE;
            }
        } else if self.is_dynamic {
            let is_asked = options.symbols.export_dynamic || symbol.uses.contains(Uses::IN_LIBRARY);
            facts.set(Facts::EXPORTED, is_asked || self.patterns.is_listed(name, text));
        }
        Binding { section, facts, version }
    }

    #[inline]
    fn place(&self, symbol: &Symbol, definition: &Sym) -> (SectionId, Facts) {
        let file = &self.files[symbol.file];
        if definition.raw_section() == elf::SHN_UNDEF {
            let provided =
                self.resolution.provided.get(symbol.index as usize).filter(|_| symbol.kind == Kind::Provided);
            let facts = match provided {
                Some((_, Provided::Script { is_address: false })) => Facts::PROVIDED | Facts::ABSOLUTE,
                Some((_, Provided::TlsModuleBase)) => Facts::PROVIDED | Facts::THREAD_LOCAL,
                _ => Facts::PROVIDED,
            };
            return (SectionId::default(), facts);
        }
        let index = file.object.section_of(file.object.first_global + symbol.index as usize, definition);
        let facts = Facts::of_type(definition.kind());
        if file.input.flags.just_symbols || (index == 0 && symbol.kind != Kind::Common) {
            return (SectionId::default(), facts | Facts::ABSOLUTE);
        }
        (SectionId::new(symbol.file, index), facts)
    }

    fn is_symbolic(&self, symbol: &Symbol, facts: Facts) -> bool {
        let (is_function, is_weak) = (facts.contains(Facts::FUNCTION), symbol.kind == Kind::Weak);
        !self.options.symbols.dynamic_lists.is_empty()
            || match self.options.symbols.symbolic {
                Symbolic::None => false,
                Symbolic::All => true,
                Symbolic::Functions => is_function && !facts.contains(Facts::INDIRECT),
                Symbolic::NonWeak => !is_weak,
                Symbolic::NonWeakFunctions => is_function && !facts.contains(Facts::INDIRECT) && !is_weak,
            }
    }

    /// The version in the defining symbol's own name, and whether that is the default one.
    fn stated_version(&self, symbol: &Symbol) -> Option<(&[u8], &[u8], bool)> {
        let (file, index) = (&self.files[symbol.file], symbol.index as usize);
        if self.resolution.versioned.is_empty() || symbol.kind == Kind::Provided || !file.globals[index].has_version {
            return None;
        }
        let (base, version) = split_version(file.full_global_name(index));
        Some((base, version.filter(|version| !version.is_empty())?, base.len() == file.global_name(index).len()))
    }

    #[inline]
    fn version(&self, name: NameId, symbol: &Symbol) -> u16 {
        let version = match self.stated_version(symbol) {
            None => self.patterns.version_of(name, self.names.text[name]),
            Some((base, version, is_default)) if self.patterns.hides_versioned(name, base, version, is_default) => {
                LOCAL
            }
            Some((_, version, is_default)) => match self.patterns.version_index(version) {
                Some(index) if is_default => index,
                Some(index) => index | HIDDEN_VERSION,
                None => GLOBAL,
            },
        };
        if self.is_excluded[symbol.file] { LOCAL } else { version }
    }

    fn check_versions(&self, bindings: &IdVec<NameId, Binding>, found: &mut Diagnostics) {
        for &name in self.resolution.versioned.iter().filter(|_| self.options.is_shared()) {
            let symbol = &self.resolution.symbols[name];
            if symbol.kind.is_defined()
                && bindings[name].version == GLOBAL
                && let Some((_, version, _)) = self.stated_version(symbol)
            {
                let file = &self.files[symbol.file];
                let (full, version) = (show(file.full_global_name(symbol.index as usize)), show(version));
                found.add_error(format!("{}: symbol {full} has undefined version {version}", file.input.name));
            }
        }
    }
}
