//! Undefined symbols: who uses them, and what may have been meant.

use super::{DETAILED, Site};
use crate::demangle::demangle;
use crate::diagnostics::Diagnostics;
use crate::elf::show;
use crate::ids::{NameId, SectionId};
use crate::options::Visibility;
use crate::resolve::{Kind, Resolved, Uses, undefined_policy};

const REFERENCES_SHOWN: usize = 3;

/// A hint compares a name with all others, so only the first few get one.
const HINTED: usize = 2;

/// `missing` is sorted by name.
pub(super) fn report(link: &Resolved<'_>, missing: &[(NameId, SectionId, u64)], found: &mut Diagnostics) {
    for (number, references) in missing.chunk_by(|one, next| one.0 == next.0).enumerate() {
        let name = references[0].0;
        let mut message = heading(link, name);
        for &(_, section, offset) in references.iter().take(REFERENCES_SHOWN) {
            message += &Site::new(link, section, offset).lines("referenced by", number < DETAILED);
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
        found.add(undefined_policy(link.options, &link.resolution.symbols[name], link.names.text[name]), message);
    }
}

fn heading(link: &Resolved<'_>, name: NameId) -> String {
    let symbol = &link.resolution.symbols[name];
    if symbol.uses.contains(Uses::DISCARDED) {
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

/// A defined name that differs by one edit, by case, or by `extern "C"`.
fn near_match(link: &Resolved<'_>, name: NameId) -> Option<String> {
    let wanted = link.names.text[name];
    let is_available = |&(id, _): &(NameId, _)| id != name && link.resolution.symbols[id].kind >= Kind::Lazy;
    let candidates = || link.names.text.entries().filter(is_available).map(|(id, text)| (id, *text));
    let is_typo = |other: &[u8]| {
        other.eq_ignore_ascii_case(wanted)
            || (other.len().abs_diff(wanted.len()) <= 1
                && (other.first() == wanted.first() || other.last() == wanted.last())
                && wanted.len() < 256
                && strsim::osa_distance(&show(wanted), &show(other)) == 1)
    };
    let bare_name =
        |mangled: &[u8]| demangle(mangled).split_once('(').map(|(function, _)| function.as_bytes().to_vec());
    let own_bare = bare_name(wanted);
    let mangled_prefix = format!("_Z{}{}", wanted.len(), show(wanted));
    let (other, hint) = candidates()
        .find(|(_, other)| is_typo(other))
        .map(|(id, _)| (id, format!("did you mean: {}", link.spell_global(id))))
        .or_else(|| {
            let (id, _) = candidates().find(|(_, other)| Some(*other) == own_bare.as_deref())?;
            Some((id, format!("did you mean: extern \"C\" {}", link.spell_global(id))))
        })
        .or_else(|| {
            let (id, _) = candidates().find(|(_, other)| other.starts_with(mangled_prefix.as_bytes()))?;
            Some((id, format!("did you mean to declare {} as extern \"C\"?", link.spell_global(id))))
        })?;
    Some(format!("\n>>> {hint}\n>>> defined in: {}", link.files[link.resolution.symbols[other].file].input.name))
}
