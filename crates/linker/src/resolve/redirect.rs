//! Makes one name stand for another in all objects: for `--wrap`, and for the spellings of a versioned symbol.

use hashbrown::HashMap;
use rayon::prelude::*;

use super::patterns::Patterns;
use super::{Kind, Resolution, Symbol, Uses};
use crate::elf::SymbolFields;
use crate::files::{Class, File};
use crate::ids::{FileId, IdVec, NameId};
use crate::names::Names;
use crate::options::Options;

const REFERENCES: Uses = Uses::REFERENCED.union(Uses::STRONGLY).union(Uses::WANTED);

/// For each `--wrap` of a name that some file has: that name, `__wrap_NAME`, and `__real_NAME` if a file has it.
pub(super) fn wrapped_names(options: &Options, names: &Names<'_>) -> Vec<(NameId, NameId, Option<NameId>)> {
    let find = |prefix: &[u8], name: &[u8]| names.find(&[prefix, name].concat());
    let triple = |name: &Vec<u8>| Some((names.find(name)?, find(b"__wrap_", name)?, find(b"__real_", name)));
    let mut all: Vec<_> = options.symbols.wrap.iter().filter_map(triple).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// A symbol's name before any `@`, and its version after the last.
pub(crate) fn split_version(name: &[u8]) -> (&[u8], Option<&[u8]>) {
    match (memchr::memchr(b'@', name), memchr::memrchr(b'@', name)) {
        (Some(first), Some(last)) => (&name[..first], Some(&name[last + 1..])),
        _ => (name, None),
    }
}

pub(super) fn run(
    options: &Options,
    files: &IdVec<FileId, File<'_>>,
    names: &mut Names<'_>,
    resolution: &mut Resolution,
    patterns: &Patterns,
) {
    let mut redirections = HashMap::new();
    for (name, wrapper, real) in wrapped_names(options, names) {
        wrap(resolution, name, wrapper, real, &mut redirections);
    }
    if !options.is_relocatable() {
        for name in resolution.versioned.clone() {
            redirections.extend(join_versions(files, names, resolution, patterns, name));
        }
    }
    if !redirections.is_empty() {
        let in_objects =
            names.of_file.par_iter_mut().zip(files.par_iter()).filter(|(_, file)| !file.object.symbols.is_empty());
        in_objects
            .for_each(|(names, _)| names.iter_mut().for_each(|name| *name = *redirections.get(name).unwrap_or(name)));
    }
}

fn wrap(
    resolution: &mut Resolution,
    name: NameId,
    wrapper: NameId,
    real: Option<NameId>,
    to: &mut HashMap<NameId, NameId>,
) {
    let symbols = &mut resolution.symbols;
    if symbols[name].kind == Kind::Absent {
        return;
    }
    let inherit = |symbol: &mut Symbol, uses: Uses| {
        // Bitcode must keep both ends, since it cannot see the references that will be redirected to them.
        symbol.uses |= Uses::REDEFINED | (uses & (REFERENCES | Uses::IN_OBJECT));
        symbol.kind = symbol.kind.max(Kind::Undefined);
    };
    let (of_name, of_real) = (symbols[name].uses, real.map_or(Uses::empty(), |real| symbols[real].uses));
    let is_defined = symbols[name].kind.is_defined();
    // The file that defines the name may refer to it too, which resolution does not see.
    inherit(&mut symbols[wrapper], if is_defined { of_name | Uses::STRONGLY } else { of_name });
    if !is_defined {
        symbols[name].uses -= REFERENCES | Uses::IN_OBJECT;
    }
    inherit(&mut symbols[name], of_real);
    to.insert(name, wrapper);
    if let Some(real) = real {
        symbols[real].uses = (of_real - Uses::IN_OBJECT) | Uses::REDEFINED;
        to.insert(real, name);
    }
}

/// Finds what `NAME@VERSION` means. Gives a name to redirect, and where to.
fn join_versions(
    files: &IdVec<FileId, File<'_>>,
    names: &Names<'_>,
    resolution: &mut Resolution,
    patterns: &Patterns,
    name: NameId,
) -> Option<(NameId, NameId)> {
    let (base, version) = split_version(names.text[name]);
    let (plain, version) = (names.find(base)?, version?);
    let (versioned, other) = (resolution.symbols[name], resolution.symbols[plain]);
    let is_from_file = other.kind.is_defined() && other.kind != Kind::Provided;
    let stated = is_from_file.then(|| split_version(files[other.file].full_global_name(other.index as usize)).1);
    let place =
        |symbol: &Symbol| Some((symbol.file, symbol.definition(files).map(|it| (it.raw_section(), it.value()))?));
    let (from, to) = match stated {
        // `foo@V` is `foo@@V`.
        Some(Some(default)) if default == version && !versioned.kind.is_defined() => (name, plain),
        // `.symver foo, foo@V` leaves `foo` defined too.
        Some(None) if versioned.kind.is_defined() => match patterns.exact_version_name(plain) {
            Some(assigned) if assigned == version => (plain, name),
            None if place(&versioned).is_some() && place(&versioned) == place(&other) => (plain, name),
            _ => return None,
        },
        _ if versioned.kind.is_defined() => return None,
        _ => {
            let (file, index) = find_in_libraries(files, names, resolution, plain, version)?;
            if (other.kind, other.file, other.index) != (Kind::Shared, file, index) {
                resolution.symbols[name] = Symbol { kind: Kind::Shared, file, index, ..versioned };
                return None;
            }
            (name, plain)
        }
    };
    let gone = std::mem::take(&mut resolution.symbols[from]);
    resolution.symbols[to].uses |= gone.uses;
    Some((from, to))
}

fn find_in_libraries(
    files: &IdVec<FileId, File<'_>>,
    names: &Names<'_>,
    resolution: &Resolution,
    name: NameId,
    version: &[u8],
) -> Option<(FileId, u32)> {
    resolution.libraries.iter().find_map(|&(file, _)| {
        let library = files[file].library()?;
        let is_it = |&index: &usize| {
            names.of_file[file][index] == name
                && matches!(files[file].globals[index].class, Class::Defined | Class::OldVersion)
                && library.version_of(index) == Some(version)
        };
        Some((file, (0..library.symbols.len()).find(is_it)? as u32))
    })
}
