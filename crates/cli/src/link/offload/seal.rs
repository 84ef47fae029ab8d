//! `-r`: makes an object's device link final.
//!
//! The result must pass through any later link as plain host code, next to other sealed objects and to raw ones. So
//! the unlinked device code goes, and the names that all objects of a driver share get a suffix of their own.

use object::elf;
use offld_linker::objects::{ElfEditor, ElfObject};
use offld_linker::{Input, Result, Store};

use super::discover::Unlinked;
use super::entries::entry_section;
use super::images::is_payload;
use super::symbols::{BUNDLE_SYMBOL, HANDLE_SYMBOL};
use crate::support::elf::{LE, edited};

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

pub(super) fn seal<'a>(object: &ElfObject<'a>, suffix: &str, store: &'a Store) -> Result<Input<'a>> {
    let mut editor = ElfEditor::new(object);
    for (index, section) in object.sections().iter().enumerate() {
        if is_payload(object, section) {
            editor.remove_section(index);
        } else if let Some(name) = entry_section(object, section) {
            editor.rename_section(index, format!("{name}{suffix}").as_bytes())?;
            // Only `__start_` leads to the entries, and that does not keep a section from lld's --gc-sections.
            editor.header_mut(index).sh_flags.set(LE, section.sh_flags.get(LE) | elf::SHF_GNU_RETAIN);
        }
    }
    // Clang 15's names for the bundle and the handle have no unit id in them.
    for (index, symbol) in object.symbols()?.iter().enumerate() {
        if !symbol.is_local() && [BUNDLE_SYMBOL, HANDLE_SYMBOL].contains(&symbol.name) {
            editor.rename_symbol(index, &[symbol.name, suffix.as_bytes()].concat())?;
        }
    }
    edited(editor, store)
}
