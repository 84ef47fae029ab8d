//! `-r`: makes an object's device link final.
//!
//! The result must pass through any later link as plain host code, next to other sealed objects and to raw ones. So
//! the unlinked device code goes, and the names that all objects of a driver share get a suffix of their own.

use object::elf;
use offld_linker::{Input, Result, Store};

use super::discover::Unlinked;
use super::entries::entry_section;
use super::images::is_payload;
use super::symbols::{BUNDLE_SYMBOL, HANDLE_SYMBOL};
use crate::support::elf::{Editor, LE, Object};

/// Differs between links that differ in the code that they register. `inputs` are those of the host link.
pub(super) fn suffix(unlinked: &Unlinked<'_>, inputs: &[Input<'_>]) -> String {
    let mut hasher = blake3::Hasher::new();
    for object in unlinked.fat_objects.iter().filter(|object| object.registers) {
        hasher.update(object.input.bytes);
    }
    // Clang has taken the device code out of its objects, so they are no fat_objects.
    if unlinked.hand_over.is_some() {
        for input in inputs.iter().filter(|input| !input.flags.lazy) {
            hasher.update(input.bytes);
        }
    }
    format!("_{}", &hasher.finalize().to_hex()[..16])
}

pub(super) fn seal<'a>(object: &Object<'a>, suffix: &str, store: &'a Store) -> Result<Input<'a>> {
    let mut editor = Editor::new(object);
    for section in object.sections.iter() {
        if is_payload(object, section) {
            editor.change(section, |section| {
                section.sh_name.set(LE, 0);
                section.sh_type.set(LE, elf::SHT_NULL);
                section.sh_size.set(LE, 0);
            });
        } else if let Some(name) = entry_section(object, section) {
            editor.rename_section(section, format!("{name}{suffix}").as_bytes())?;
            // Only `__start_` leads to the entries, and that does not keep a section from lld's --gc-sections.
            editor.change(section, |it| it.sh_flags.set(LE, it.sh_flags.get(LE) | elf::SHF_GNU_RETAIN));
        }
    }
    // Clang 15's names for the bundle and the handle have no unit id in them.
    for symbol in object.symbols.iter().filter(|symbol| symbol.st_bind() != elf::STB_LOCAL) {
        if let name @ (BUNDLE_SYMBOL | HANDLE_SYMBOL) = object.symbol_name(symbol) {
            editor.rename_symbol(symbol, &[name, suffix.as_bytes()].concat())?;
        }
    }
    editor.finish(store)
}
