//! The first half of a link: which files are loaded, what each name means, and what is exported.

mod bind;
mod checks;
mod listings;
mod patterns;
mod provided;
mod redirect;
mod replay;
mod resolution;
mod views;

use std::borrow::Cow;

pub(crate) use self::bind::{Bindings, Facts, undefined_policy};
pub(crate) use self::provided::{Provided, entry_name, init_and_fini};
pub(crate) use self::redirect::split_version;
pub(crate) use self::resolution::{Event, Kind, Resolution, Symbol, Uses};
pub use self::views::{FileKind, FileView, SymbolView};
use crate::diagnostics::{Diagnostics, Result};
use crate::elf::{self, Header, Sym, SymbolFields};
use crate::files::{self, File, Format};
use crate::ids::{FileId, IdVec, NameId, SectionId};
use crate::input::Input;
use crate::names::{self, Names};
use crate::options::Options;

/// A link whose symbols are resolved.
pub struct Resolved<'a> {
    pub(crate) options: &'a Options,
    pub(crate) files: IdVec<FileId, File<'a>>,
    pub(crate) names: Names<'a>,
    pub(crate) resolution: Resolution,
    pub(crate) bindings: Bindings,
    pub(crate) warnings: Diagnostics,
}

/// Chooses archive members and definitions, and decides what is exported. Empty inputs are skipped.
pub fn resolve<'a>(options: &'a Options, inputs: &[Input<'a>]) -> Result<Resolved<'a>> {
    run(options, inputs, replay::Extraction::InOrder)
}

/// Like [`resolve`], for the inputs of [`Resolved::files`] after some were replaced or added, as LTO does.
/// A lazy input is loaded only for a name that no other input defines, so the earlier choices stand.
pub fn resolve_again<'a>(options: &'a Options, inputs: &[Input<'a>]) -> Result<Resolved<'a>> {
    run(options, inputs, replay::Extraction::Last)
}

fn run<'a>(options: &'a Options, inputs: &[Input<'a>], extraction: replay::Extraction) -> Result<Resolved<'a>> {
    let inputs = crate::load::open_archives(inputs)?;
    let mut found = Diagnostics::default();
    let (files, batches) = files::parse(options, provided::mentioned_names(options), &inputs, &mut found)?;
    let mut names = names::intern(&files, batches)?;
    let mut resolution = replay::run(options, &files, &names, extraction);
    checks::report_conflicts(options, &files, &names, &resolution, &mut found);
    provided::define(options, &files, &names, &mut resolution);
    let patterns = patterns::Patterns::new(options, &names, &mut found)?;
    redirect::run(options, &files, &mut names, &mut resolution, &patterns);
    let bindings = bind::run(options, &files, &names, &resolution, &patterns, &mut found);
    // LTO drops definitions that a version script makes local, so only the first resolution can miss one.
    // GCC's bytecode does not list what its assembly defines.
    let has_gcc_bytecode = || files.iter().any(|file| matches!(file.format, Format::GccBytecode(_)));
    let checks_versions = !options.is_relocatable() && !options.checks.allow_undefined_version;
    if checks_versions && extraction == replay::Extraction::InOrder && !has_gcc_bytecode() {
        patterns.check_all_defined(&names, &resolution, &mut found);
    }

    found.check()?;
    Ok(Resolved { options, files, names, resolution, bindings, warnings: found })
}

impl<'a> Resolved<'a> {
    /// The ELF symbol that defines a name, in an object or a library.
    #[inline]
    pub(crate) fn definition(&self, name: NameId) -> Option<&Sym> {
        Some(&self.bindings.definitions[name]).filter(|definition| definition.raw_section() != elf::SHN_UNDEF)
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
        let (symbol, own) = (&self.resolution.symbols[name], self.definition(name).map_or(0, Sym::size));
        if symbol.kind != Kind::Common || !symbol.uses.contains(Uses::DEFINED_IN_LIBRARY) {
            return own;
        }
        let in_library = |&(file, _): &(FileId, bool)| {
            self.files[file].global_symbol(self.names.of_file[file].iter().position(|&other| other == name)?)
        };
        self.resolution.libraries.iter().filter_map(in_library).map(Sym::size).fold(own, u64::max)
    }

    #[inline]
    pub(crate) fn is_imported(&self, name: NameId) -> bool {
        self.resolution.symbols[name].kind == Kind::Shared
    }

    #[inline]
    pub(crate) fn header(&self, section: SectionId) -> &'a Header {
        &self.files[section.file].object.headers[section.index as usize]
    }

    pub(crate) fn section_name(&self, section: SectionId) -> Cow<'a, str> {
        elf::show(self.files[section.file].object.name(self.header(section)))
    }

    /// `file:(section)`.
    pub(crate) fn describe(&self, section: SectionId) -> String {
        format!("{}:({})", self.files[section.file].input.name, self.section_name(section))
    }

    /// The id of a name that this link defines.
    pub(crate) fn find_defined(&self, name: &[u8]) -> Option<NameId> {
        self.names.find(name).filter(|&id| self.resolution.symbols[id].kind.is_defined())
    }
}
