//! Makes one name stand for another in all objects: for `--wrap`, and for the spellings of a versioned symbol.

use hashbrown::{HashMap, HashSet};
use rayon::prelude::*;

use super::names::NameTable;
use super::patterns::SymbolPatterns;
use super::resolution::{GlobalIndex, LoadedLibrary, Resolution, Symbol, SymbolKind, SymbolUses};
use crate::base::elf::SymbolFields;
use crate::base::ids::{FileId, IdVec, NameId};
use crate::input::{InputFile, SymbolClass};
use crate::options::Options;

const REFERENCES: SymbolUses = SymbolUses::REFERENCED.union(SymbolUses::STRONGLY).union(SymbolUses::WANTED);

/// A `--wrap` of a name that some file has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WrappedName {
    pub name: NameId,
    /// `__wrap_NAME`.
    pub wrapper: NameId,
    /// `__real_NAME`, if a file has it.
    pub real: Option<NameId>,
}

/// Sorted, and without repeats.
pub(super) fn wrapped_names(options: &Options, names: &NameTable<'_>) -> Vec<WrappedName> {
    let mut wrapped = Vec::new();
    for text in &options.symbols.wrap {
        let with_prefix = |prefix: &[u8]| names.find(&[prefix, text].concat());
        if let Some(name) = names.find(text)
            && let Some(wrapper) = with_prefix(b"__wrap_")
        {
            wrapped.push(WrappedName { name, wrapper, real: with_prefix(b"__real_") });
        }
    }
    wrapped.sort_unstable();
    wrapped.dedup();
    wrapped
}

/// The parts of `name@version` or `name@@version`.
pub(crate) struct VersionedName<'a> {
    pub base: &'a [u8],
    pub version: Option<&'a [u8]>,
}

pub(crate) fn split_version(name: &[u8]) -> VersionedName<'_> {
    match (memchr::memchr(b'@', name), memchr::memrchr(b'@', name)) {
        (Some(first), Some(last)) => VersionedName { base: &name[..first], version: Some(&name[last + 1..]) },
        _ => VersionedName { base: name, version: None },
    }
}

/// Whether `name` is defined only under versions that its objects state, so that no script's node gives it one.
pub(super) fn states_version(
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &Resolution,
    name: &[u8],
) -> bool {
    let Some(name) = names.find(name) else { return false };
    let symbol = &resolution.symbols[name];
    match symbol.kind {
        SymbolKind::LinkerDefined => false,
        kind if kind.is_defined() => files[symbol.file].globals[symbol.index as usize].has_version,
        _ => true,
    }
}

/// Unless `wraps_definitions`, `--wrap` leaves alone the file that defines a name.
pub(super) fn run(
    options: &Options,
    files: &IdVec<FileId, InputFile<'_>>,
    names: &mut NameTable<'_>,
    resolution: &mut Resolution,
    patterns: &SymbolPatterns,
    wraps_definitions: bool,
) {
    let mut redirections = HashMap::new();
    let mut spared = HashSet::new();
    for wrapped in wrapped_names(options, names) {
        wrap(resolution, wrapped, wraps_definitions, &mut redirections);
        if !wraps_definitions {
            spared.insert(wrapped.name);
        }
    }
    if !options.is_relocatable() {
        for name in resolution.versioned.clone() {
            if let Some((from, to)) = join_versions(files, names, resolution, patterns, name) {
                // A versioned name that is wrapped stays so.
                redirections.entry(from).or_insert(to);
            }
        }
    }
    if redirections.is_empty() {
        return;
    }
    names.of_file.par_iter_mut().zip(files.par_iter()).for_each(|(names, file)| {
        // Only the symbols of ELF objects are redirected.
        if file.object.symbols.is_empty() {
            return;
        }
        for (name, global) in names.iter_mut().zip(&file.globals) {
            if let Some(&other) = redirections.get(name)
                && !(global.class.is_definition() && spared.contains(name))
            {
                *name = other;
            }
        }
    });
}

fn wrap(
    resolution: &mut Resolution,
    wrapped: WrappedName,
    wraps_definitions: bool,
    redirections: &mut HashMap<NameId, NameId>,
) {
    let WrappedName { name, wrapper, real } = wrapped;
    let symbols = &mut resolution.symbols;
    if symbols[name].kind == SymbolKind::Absent {
        return;
    }
    let inherit = |symbol: &mut Symbol, uses: SymbolUses| {
        // Bitcode must keep both ends, since it cannot see the references that will be redirected to them.
        symbol.uses |= SymbolUses::REDEFINED | (uses & (REFERENCES | SymbolUses::IN_OBJECT));
        symbol.kind = symbol.kind.max(SymbolKind::Undefined);
    };
    let uses_of_name = symbols[name].uses;
    let uses_of_real = real.map_or(SymbolUses::empty(), |real| symbols[real].uses);
    if symbols[name].kind.is_defined() && !wraps_definitions {
        if uses_of_name.contains(SymbolUses::REFERENCED) {
            inherit(&mut symbols[wrapper], uses_of_name);
        }
    } else if symbols[name].kind.is_defined() {
        // The file that defines the name may refer to it too, which resolution does not see.
        inherit(&mut symbols[wrapper], uses_of_name | SymbolUses::STRONGLY);
    } else {
        inherit(&mut symbols[wrapper], uses_of_name);
        symbols[name].uses -= REFERENCES | SymbolUses::IN_OBJECT;
    }
    inherit(&mut symbols[name], uses_of_real);
    redirections.insert(name, wrapper);
    if let Some(real) = real {
        symbols[real].uses = (uses_of_real - SymbolUses::IN_OBJECT) | SymbolUses::REDEFINED;
        redirections.insert(real, name);
    }
}

/// Finds what `NAME@VERSION` means. Gives a name to redirect, and where to.
fn join_versions(
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &mut Resolution,
    patterns: &SymbolPatterns,
    name: NameId,
) -> Option<(NameId, NameId)> {
    let VersionedName { base, version } = split_version(names.text[name]);
    let version = version?;
    let plain_name = names.find(base)?;
    let versioned = resolution.symbols[name];
    let plain = resolution.symbols[plain_name];
    let is_plain_in_file = plain.kind.is_defined() && plain.kind != SymbolKind::LinkerDefined;
    let default_version = if let Some(spelling) = resolution.script_spellings.get(&plain_name) {
        split_version(spelling).version
    } else if is_plain_in_file {
        split_version(files[plain.file].full_global_name(plain.index as usize)).version
    } else {
        None
    };

    if versioned.kind.is_defined() {
        // A script's alias is a symbol of its own.
        if resolution.script_spellings.contains_key(&name) {
            return None;
        }
        if default_version == Some(version) && versioned.kind <= plain.kind {
            return Some(merge_names(resolution, name, plain_name));
        }
        // `.symver foo, foo@V` leaves `foo` defined too.
        if !is_plain_in_file || default_version.is_some() {
            return None;
        }
        let is_same = match patterns.exact_version_name(plain_name) {
            Some(assigned) => assigned == version,
            None => is_same_definition(files, &versioned, &plain),
        };
        return if is_same { Some(merge_names(resolution, plain_name, name)) } else { None };
    }
    // `foo@V` is `foo@@V`.
    if default_version == Some(version) {
        return Some(merge_names(resolution, name, plain_name));
    }
    let GlobalIndex { file, index } = find_in_libraries(files, names, resolution, plain_name, version)?;
    if plain.kind == SymbolKind::Shared && plain.file == file && plain.index as usize == index {
        return Some(merge_names(resolution, name, plain_name));
    }
    resolution.symbols[name].set(SymbolKind::Shared, file, index);
    None
}

fn is_same_definition(files: &IdVec<FileId, InputFile<'_>>, one: &Symbol, other: &Symbol) -> bool {
    let place =
        |symbol: &Symbol| symbol.definition(files).map(|definition| (definition.raw_section(), definition.value()));
    one.file == other.file && place(one).is_some() && place(one) == place(other)
}

/// Passes the uses of one name on to another, and gives both.
fn merge_names(resolution: &mut Resolution, from: NameId, to: NameId) -> (NameId, NameId) {
    let gone = std::mem::take(&mut resolution.symbols[from]);
    resolution.symbols[to].uses |= gone.uses;
    (from, to)
}

fn find_in_libraries(
    files: &IdVec<FileId, InputFile<'_>>,
    names: &NameTable<'_>,
    resolution: &Resolution,
    name: NameId,
    version: &[u8],
) -> Option<GlobalIndex> {
    for &LoadedLibrary { file, .. } in &resolution.libraries {
        let Some(library) = files[file].library() else { continue };
        for index in 0..library.symbols.len() {
            if names.of_file[file][index] == name
                && matches!(files[file].globals[index].class, SymbolClass::Defined | SymbolClass::OldVersion)
                && library.version_of(index) == Some(version)
            {
                return Some(GlobalIndex { file, index });
            }
        }
    }
    None
}
