//! The COMDAT groups of generated objects.
//!
//! Groups were settled among the bitcode files, before LTO. LLVM leaves a function in its group when it makes it local
//! or copies it into a partition, so a signature in its output no longer means that any one such group will do.

use std::collections::HashSet;

use object::elf;
use object::read::elf::SectionHeader;
use offld_linker::objects::{ElfEditor, ElfObject};
use offld_linker::{Input, Result, Store};

use crate::support::elf::{LE, edited};

/// The objects of one generator, in which the groups that no other group can stand for are no longer COMDAT.
/// Those are the groups that define only local symbols, and the ones whose signature the generator used before.
pub(super) fn keep_distinct<'a>(objects: &[Input<'a>], store: &'a Store) -> Result<Vec<Input<'a>>> {
    let mut signatures = HashSet::new();
    objects.iter().map(|input| keep_distinct_in(&ElfObject::parse(input)?, &mut signatures, store)).collect()
}

fn keep_distinct_in<'a>(
    object: &ElfObject<'a>,
    signatures: &mut HashSet<&'a [u8]>,
    store: &'a Store,
) -> Result<Input<'a>> {
    let with_globals = sections_with_globals(object)?;
    let mut editor = ElfEditor::new(object);
    for (index, group) in object.sections().iter().enumerate() {
        if group.sh_type(LE) != elf::SHT_GROUP {
            continue;
        }
        // A word of flags, then the index of each member.
        let Some((_flags, members)) = object.contents(group)?.as_chunks::<4>().0.split_first() else { continue };
        let mut is_loaded = false;
        let mut has_global = false;
        for member in members.iter().map(|word| u32::from_le_bytes(*word) as usize) {
            is_loaded |= object.section(member)?.sh_flags(LE).contains(elf::SHF_ALLOC);
            has_global |= with_globals.contains(&member);
        }
        // DWARF's type units are found by their signature, so one of each is enough.
        if !is_loaded {
            continue;
        }
        let signature = object.symbol(group.sh_info(LE) as usize)?;
        if !has_global || !signatures.insert(signature.name) {
            // The flags no longer say `GRP_COMDAT`.
            editor.contents_mut(index)?[..4].fill(0);
        }
    }
    edited(editor, store)
}

fn sections_with_globals(object: &ElfObject<'_>) -> Result<HashSet<usize>> {
    let mut sections = HashSet::new();
    for symbol in object.symbols()? {
        if !symbol.is_local() {
            sections.extend(symbol.section.index());
        }
    }
    Ok(sections)
}
