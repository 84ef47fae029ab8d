//! What can be wrong with a resolution: duplicates, references that run backward, and what libraries lack.

use std::os::unix::ffi::OsStrExt;

use hashbrown::HashSet;

use super::bind::SymbolFlags;
use super::names::NameTable;
use super::redirect::{VersionedName, split_version};
use super::resolution::{GlobalIndex, LoadedLibrary, Resolution, ResolutionEvent, SymbolKind, SymbolUses};
use super::resolved::Resolved;
use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{self, Sym, SymbolFields, show};
use crate::base::glob::Glob;
use crate::base::ids::{FileId, IdVec, NameId};
use crate::base::typed_diagnostics::{DiagnosticKind, TypedDiagnostics};
use crate::input::{InputFile, Location, SymbolClass, machine_of};
use crate::options::Options;
use crate::target::Target;

/// Later duplicates are named without source lines, which are slow to find.
const DUPLICATES_WITH_LINES: usize = 20;

pub(super) fn report_conflicts(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &Resolution,
    diagnostics: &mut Diagnostics,
) {
    let is_common = |global: GlobalIndex| files[global.file].globals[global.index].class == SymbolClass::Common;
    for event in &resolution.events {
        match *event {
            ResolutionEvent::Conflict { name, first, second } if is_common(first) || is_common(second) => {
                if !options.checks.warn_common {
                    continue;
                }
                let name = options.spell(names.text[name]);
                if is_common(first) && is_common(second) {
                    diagnostics.add_warning(format!("multiple common of {name}"));
                } else {
                    diagnostics.add_warning(format!("common {name} is overridden"));
                }
            }
            ResolutionEvent::Conflict { name, first, second } => {
                if options.symbols.allow_multiple_definition || is_same_value(files, first, second) {
                    continue;
                }
                let with_lines = diagnostics.0.len() < DUPLICATES_WITH_LINES;
                let message = duplicate(options, files, names.text[name], [first, second], with_lines);
                diagnostics.add(options.checks.error_policy(), message);
            }
            ResolutionEvent::Extracted { member, name, by, is_backward } => {
                if is_backward
                    && options.checks.warn_back_references
                    && !is_excused(options, files, names, member, name, by)
                {
                    let name = show(names.text[name]);
                    let by = &files[by].input.name;
                    let member = &files[member].input.name;
                    diagnostics.add_warning(format!("backward reference detected: {name} in {by} refers to {member}"));
                }
            }
        }
    }
}

/// Offsets into the GOT count from the linker's own base, so code would miss them if it started from another.
pub(super) fn report_own_got_symbol(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &Resolution,
    diagnostics: &mut Diagnostics,
) {
    let Some(symbol) = names.find(b"_GLOBAL_OFFSET_TABLE_").map(|name| &resolution.symbols[name]) else { return };
    if matches!(symbol.kind, SymbolKind::Weak | SymbolKind::Strong) && !options.is_relocatable() {
        let file = &files[symbol.file].input.name;
        diagnostics
            .add_error(format!("{file} cannot redefine linker defined symbol '_GLOBAL_OFFSET_TABLE_'; rename it"));
    }
}

/// `name@V` and `name@@V` are resolved by different names, and are one symbol to the loader.
pub(super) fn find_version_conflicts(
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &mut Resolution,
) {
    let definition_of = |name: NameId| {
        let symbol = &resolution.symbols[name];
        // A script's alias shares a definition whose name is another.
        if symbol.kind == SymbolKind::Strong && !resolution.script_spellings.contains_key(&name) {
            Some(GlobalIndex { file: symbol.file, index: symbol.index as usize })
        } else {
            None
        }
    };
    for &name in &resolution.versioned {
        if let VersionedName { base, version: Some(version) } = split_version(names.text[name])
            && let Some(first) = definition_of(name)
            && let Some(second) = names.find(base).and_then(definition_of)
            && split_version(files[second.file].full_global_name(second.index)).version == Some(version)
        {
            resolution.events.push(ResolutionEvent::Conflict { name, first, second });
        }
    }
}

/// Whether two definitions agree, and so are no duplicates.
fn is_same_value(files: &IdVec<FileId, InputFile<'_>>, first: GlobalIndex, second: GlobalIndex) -> bool {
    let symbol = |global: GlobalIndex| files[global.file].global_symbol(global.index);
    let is_absolute = |global: GlobalIndex| symbol(global).is_some_and(|symbol| symbol.raw_section() == elf::SHN_ABS);
    // An assembler's `.symver foo, foo@@V` can leave two names for one definition in one file.
    let is_comparable = first.file == second.file || (is_absolute(first) && is_absolute(second));
    is_comparable && symbol(first).map(Sym::value) == symbol(second).map(Sym::value)
}

fn duplicate(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    name: &[u8],
    definitions: [GlobalIndex; 2],
    with_lines: bool,
) -> String {
    let mut message = format!("duplicate symbol: {}", options.spell(name));
    for GlobalIndex { file, index } in definitions {
        message += &Location::of_global(options, &files[file], index).lines("defined at", with_lines);
    }
    if name.starts_with(b"__hip_cuid_") {
        message += "\n>>> both objects have one HIP compilation unit id. A compiler cache does that when it reuses an \
            object for another source file: rebuild them without the cache, or give each its own -cuid=";
    }
    message
}

/// A backward reference is harmless if it is excluded, if the definition is weak, or if a later archive has the symbol again.
fn is_excused(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    member: FileId,
    name: NameId,
    by: FileId,
) -> bool {
    let path = files[member].input.name.path.as_os_str().as_bytes();
    let with_member = files[member].input.name.to_string();
    let is_excluded = |glob: Glob| glob.matches(path) || glob.matches(with_member.as_bytes());
    let offers = |(id, file): (FileId, &InputFile<'_>)| {
        let mut globals = file.globals.iter().zip(&names.of_file[id]);
        id > by
            && file.input.flags.lazy
            && globals.any(|(global, &other)| other == name && global.class.is_definition())
    };
    let mut own = files[member].globals.iter().zip(&names.of_file[member]);
    options.checks.back_reference_exclusions.iter().any(|glob| is_excluded(Glob::new(glob)))
        || own.any(|(global, &other)| other == name && global.class == SymbolClass::WeakDefined)
        || files.entries().any(offers)
}

impl Resolved<'_> {
    /// Checks that the loaded files are machine code for `target`, and that what must be defined is.
    pub(crate) fn check_linkable(&self, target: &Target, diagnostics: &mut TypedDiagnostics) {
        for &id in self.resolution.order.iter().filter(|&&id| self.resolution.is_loaded[id]) {
            let file = &self.files[id];
            let name = &self.files[id].input.name;
            if file.is_bytecode() {
                diagnostics.plain.add_error(format!(
                    "{name}: is bitcode, and no code generator is at hand; compile it without -flto"
                ));
            } else if machine_of(file.input.bytes) != Some(target.machine) {
                diagnostics.plain.add_error(format!("{name} is incompatible with {}", target.name));
            }
        }
        for name in self.options.symbols.required.iter().filter(|name| self.find_defined(name).is_none()) {
            diagnostics.plain.add_error(format!("required symbol '{}' is not defined", self.spell(name)));
        }
        let default = if self.options.is_shared() { Policy::Ignore } else { self.options.checks.error_policy() };
        let policy = self.options.checks.undefined_in_libraries.unwrap_or(default);
        if policy != Policy::Ignore {
            self.check_libraries(policy, diagnostics);
        }
    }

    /// A library is checked only if all that it needs is in the link, since nothing is searched for on its behalf.
    fn check_libraries(&self, policy: Policy, diagnostics: &mut TypedDiagnostics) {
        let libraries = self.resolution.libraries.iter().filter_map(|loaded| self.files[loaded.file].library());
        let sonames: HashSet<&[u8]> = libraries.map(|library| &library.soname[..]).collect();
        for &LoadedLibrary { file: id, as_needed } in &self.resolution.libraries {
            // GNU ld forgets a library that is not needed.
            if as_needed && self.options.is_gnu() {
                continue;
            }
            let Some(library) = self.files[id].library() else { continue };
            if !library.needed.iter().all(|name| sonames.contains(name)) {
                continue;
            }
            let user = &self.files[id].input.name;
            for (global, &name) in self.files[id].globals.iter().zip(&self.names.of_file[id]) {
                let symbol = &self.resolution.symbols[name];
                if global.class != SymbolClass::Undefined || symbol.uses.contains(SymbolUses::DEFINED_IN_LIBRARY) {
                    continue;
                }
                if symbol.kind == SymbolKind::Undefined {
                    // The program has declared that it can do without.
                    if symbol.uses.contains(SymbolUses::WEAKLY) && !symbol.uses.contains(SymbolUses::STRONGLY) {
                        continue;
                    }
                    if self.options.checks.may_stay_undefined.iter().any(|ignored| ignored == self.names.text[name]) {
                        continue;
                    }
                    let kind = DiagnosticKind::UndefinedSymbol { name: self.names.text[name].to_vec() };
                    let name = self.spell_global(name);
                    let why = "disallowed by --no-allow-shlib-undefined";
                    let message = format!("undefined reference: {name}\n>>> referenced by {user} ({why})");
                    diagnostics.add(policy, kind, message);
                } else if self.bindings.of_name[name].flags.contains(SymbolFlags::LOCALIZED) {
                    let name = self.spell_global(name);
                    let owner = &self.files[symbol.file].input.name;
                    let message = format!("non-exported symbol '{name}' in '{owner}' is referenced by DSO '{user}'");
                    diagnostics.plain.add(policy, message);
                }
            }
        }
    }
}
