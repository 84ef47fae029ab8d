//! Undefined symbols: who uses them, and what may have been meant.

use super::describe::DETAILED;
use crate::base::demangle::demangle;
use crate::base::elf::{Visibility, show};
use crate::base::ids::NameId;
use crate::base::typed_diagnostics::{DiagnosticKind, TypedDiagnostics};
use crate::resolve::{Resolved, SymbolKind, SymbolUses, undefined_policy};
use crate::sections::mark::UndefinedReference;

const REFERENCES_SHOWN: usize = 3;

/// A hint compares a name with all others, so only the first few get one.
const HINTED: usize = 2;

/// `missing` is sorted by name.
pub(super) fn report(link: &Resolved<'_>, missing: &[UndefinedReference], diagnostics: &mut TypedDiagnostics) {
    for (number, references) in missing.chunk_by(|one, next| one.name == next.name).enumerate() {
        let name = references[0].name;
        let mut message = heading(link, name);
        for &UndefinedReference { section, offset, .. } in references.iter().take(REFERENCES_SHOWN) {
            message += &link.location(section, offset).lines("referenced by", number < DETAILED);
        }
        if references.len() > REFERENCES_SHOWN {
            message += &format!("\n>>> referenced {} more times", references.len() - REFERENCES_SHOWN);
        }
        if number < HINTED {
            message += &near_match(link, name).unwrap_or_default();
        }
        if link.names.text[name].starts_with(b"_ZTV") {
            message += "\n>>> the vtable symbol may be undefined because the class is missing its key function: \
                define its first virtual function that is not inline";
        }
        let symbol = &link.resolution.symbols[name];
        let text = link.names.text[name];
        let is_discarded = symbol.uses.contains(SymbolUses::DISCARDED);
        let kind =
            if is_discarded { DiagnosticKind::Other } else { DiagnosticKind::UndefinedSymbol { name: text.to_vec() } };
        diagnostics.add(undefined_policy(link.options, symbol, text), kind, message);
    }
}

fn heading(link: &Resolved<'_>, name: NameId) -> String {
    let symbol = &link.resolution.symbols[name];
    if symbol.uses.contains(SymbolUses::DISCARDED) {
        return format!(
            "relocation refers to a symbol in a discarded section: {}\n\
             >>> defined in {}, in a COMDAT group that an earlier file \
             has without it; the two were compiled from different definitions",
            link.spell_global(name),
            link.files[symbol.file].input.name
        );
    }
    let visibility = match symbol.visibility {
        Visibility::Default => "",
        Visibility::Protected => "protected ",
        Visibility::Hidden => "hidden ",
        Visibility::Internal => "internal ",
    };
    format!("undefined {visibility}symbol: {}", link.spell_global(name))
}

/// The lines that name a defined symbol that may have been meant, and its file.
fn near_match(link: &Resolved<'_>, name: NameId) -> Option<String> {
    let wanted = link.names.text[name];
    let find = |is_near: &dyn Fn(&[u8]) -> bool| {
        let is_available = |id: NameId| id != name && link.resolution.symbols[id].kind >= SymbolKind::Lazy;
        link.names.text.ids().find(|&id| is_available(id) && is_near(link.names.text[id]))
    };
    let suggest = |before: &str, other: NameId, after: &str| {
        let file = &link.files[link.resolution.symbols[other].file].input.name;
        Some(format!("\n>>> did you mean{before} {}{after}\n>>> defined in: {file}", link.spell_global(other)))
    };

    if let Some(stem) = hip_stem(wanted) {
        // A definition that something uses belongs to another compilation unit, and is no candidate.
        let is_spare = |other: &[u8]| {
            link.names.find(other).is_some_and(|id| !link.resolution.symbols[id].uses.contains(SymbolUses::REFERENCED))
        };
        if let Some(other) = find(&|other| hip_stem(other) == Some(stem) && is_spare(other)) {
            let advice =
                "\n>>> the name must end as the host object has it: with the id of its compilation unit, if any";
            return suggest(":", other, "").map(|lines| lines + advice);
        }
    }
    if let Some(other) = find(&|other| is_typo(wanted, other)) {
        return suggest(":", other, "");
    }
    if let Some((function, _parameters)) = demangle(wanted).split_once('(')
        && let Some(other) = find(&|other| other == function.as_bytes())
    {
        return suggest(": extern \"C\"", other, "");
    }
    let mangled_prefix = format!("_Z{}{}", wanted.len(), show(wanted));
    let other = find(&|other| other.starts_with(mangled_prefix.as_bytes()))?;
    suggest(" to declare", other, " as extern \"C\"?")
}

/// Whether two names differ only by case or by one edit.
fn is_typo(wanted: &[u8], other: &[u8]) -> bool {
    if other.eq_ignore_ascii_case(wanted) {
        return true;
    }
    // These tests spare nearly all names the slow comparison.
    let is_similar =
        other.len().abs_diff(wanted.len()) <= 1 && (other.first() == wanted.first() || other.last() == wanted.last());
    is_similar && wanted.len() < 256 && strsim::osa_distance(&show(wanted), &show(other)) == 1
}

/// The fixed part of a name to which clang may add `_` and the id of a compilation unit.
fn hip_stem(name: &[u8]) -> Option<&'static [u8]> {
    let stems: [&[u8]; 2] = [b"__hip_fatbin", b"__hip_gpubin_handle"];
    let has_stem = |stem: &&[u8]| matches!(name.strip_prefix(*stem), Some([] | [b'_', ..]));
    if name == b"__hip_fatbin_wrapper" { None } else { stems.into_iter().find(has_stem) }
}
