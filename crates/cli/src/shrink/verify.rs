//! Reads a new file back, as any other is read, and compares its device code with that of the old one.

use std::collections::HashMap;

use object::elf;
use object::read::elf::SectionHeader;
use offld_bundler::{EntryId, StoredBundle};
use offld_linker::{Diagnostics, Input, Result, Store};

use super::kind::FileKind;
use super::session::{MEMORY_BUDGET, Session, is_same};
use super::{linked, objects};
use crate::repack::device_code::{self, DeviceCode, Packaging, Part};
use crate::repack::droppable_target;
use crate::support::budget::map_within_budget;
use crate::support::elf::{LE, sections, strip};
use crate::support::errors::{damaged, into_cause};

/// Fails unless every wrapper of `new` leads to the code that it did in `old`, less what the options drop.
pub(super) fn compare<'a>(old: &Input<'a>, new: &Input<'a>, store: &'a Store, session: &Session<'_>) -> Result<()> {
    compare_files(old, new, store, session).map_err(|errors| {
        damaged(old, format!("the new file does not read back right, so it is not used: {}", into_cause(errors)))
    })
}

fn compare_files<'a>(old: &Input<'a>, new: &Input<'a>, store: &'a Store, session: &Session<'_>) -> Result<()> {
    let old_files = files_in(old, store)?;
    let new_files = files_in(new, store)?;
    if old_files.len() != new_files.len() {
        return Err(Diagnostics::error("it has other members"));
    }
    let mut pairs = Vec::new();
    for (old, new) in old_files.iter().zip(&new_files) {
        if !is_same(old.bytes, &[new.bytes.into()], store) {
            let old_groups = device_code::find(store, old, &mut Diagnostics::default())?;
            store.release(old.bytes);
            let new_groups = device_code::find(store, new, &mut Diagnostics::default())?;
            if old_groups.len() != new_groups.len() || wrapped(old, &old_groups)? != wrapped(new, &new_groups)? {
                return Err(damaged(new, "its wrappers lead to other bundles"));
            }
            pairs.extend(old_groups.into_iter().zip(new_groups));
        }
        store.release(old.bytes);
        store.release(new.bytes);
    }
    let total = pairs.iter().map(|(old, _)| old.unpacked_size()).sum();
    let progress = session.observer.start("reading bundles back", total);
    let cost = |(old, new): &(DeviceCode<'_>, DeviceCode<'_>)| old.unpacked_size() + new.unpacked_size();
    let results = map_within_budget(&pairs, MEMORY_BUDGET, cost, |(old, new)| {
        let result = old.with_parts(|old| new.with_parts(|new| compare_parts(old, new, session)));
        old.release(store);
        new.release(store);
        progress.advance(old.unpacked_size());
        result
    });
    store.check_whole()?;
    results.into_iter().collect()
}

fn files_in<'a>(input: &Input<'a>, store: &'a Store) -> Result<Vec<Input<'a>>> {
    match FileKind::of(&input.name.path, input.bytes) {
        FileKind::Archive => store.members(input),
        _ => Ok(vec![input.clone()]),
    }
}

/// For each wrapper of a file, the index among its `groups` of the bundle that it leads to.
fn wrapped(input: &Input<'_>, groups: &[DeviceCode<'_>]) -> Result<Vec<usize>> {
    let offsets = match FileKind::of(&input.name.path, input.bytes) {
        FileKind::Linked => linked::wrapped_bundles(input)?,
        FileKind::Object => objects::wrapped_bundles(input)?,
        _ => Vec::new(),
    };
    let mut indexes = HashMap::new();
    for (index, group) in groups.iter().enumerate() {
        if let Packaging::Bundle(StoredBundle { offset, .. }) = group.packaging {
            indexes.insert(offset as u64, index);
        }
    }
    let index_of = |offset| indexes.get(offset).copied().ok_or_else(|| damaged(input, "a wrapper leads to no bundle"));
    offsets.iter().map(index_of).collect()
}

/// Entries keep their order, so each old one that must stay is the next of the new ones.
fn compare_parts(old: &[Part<'_>], new: &[Part<'_>], session: &Session<'_>) -> Result<()> {
    let old: Vec<_> = old.iter().filter(|part| !part.bytes.is_empty()).collect();
    let targets: Vec<_> = old.iter().filter_map(|part| droppable_target(&part.id)).collect();
    let wanted: Vec<_> = session.targets.wanted(&targets).into_iter().map(|index| &targets[index]).collect();
    let mut new = new.iter().filter(|part| !part.bytes.is_empty()).peekable();
    for old in old {
        let id = EntryId::for_compressed_bundle(&old.id);
        match new.next_if(|new| EntryId::for_compressed_bundle(&new.id) == id) {
            Some(new) if is_same_code(old.bytes, new.bytes, session) => {}
            Some(_) => return Err(Diagnostics::error(format!("{id} has changed"))),
            None if droppable_target(&old.id).is_some_and(|target| !wanted.contains(&&target)) => {}
            None => return Err(Diagnostics::error(format!("{id} is missing"))),
        }
    }
    match new.next() {
        Some(part) => Err(Diagnostics::error(format!("{} was not there before", part.id))),
        None => Ok(()),
    }
}

pub(super) fn is_same_code(old: &[u8], new: &[u8], session: &Session<'_>) -> bool {
    if old == new {
        return true;
    }
    session.edits_code_objects() && strip::is_code_object(old) && has_all_sections(old, new).unwrap_or(false)
}

/// Whether each section of `old` that is no debug information is in `new`, and a loaded one is in the same place, unchanged.
fn has_all_sections(old: &[u8], new: &[u8]) -> object::Result<bool> {
    let old_sections = sections(old)?;
    let new_sections = sections(new)?;
    let mut candidates = new_sections.iter();
    for section in old_sections.iter() {
        let name = old_sections.section_name(LE, section)?;
        let is_loaded = section.sh_flags(LE).contains(elf::SHF_ALLOC);
        if !is_loaded && strip::is_debug_section(name) {
            continue;
        }
        let Some(heir) = candidates.find(|it| new_sections.section_name(LE, it) == Ok(name)) else { return Ok(false) };
        let is_in_place = heir.sh_addr(LE) == section.sh_addr(LE) && heir.file_range(LE) == section.file_range(LE);
        if is_loaded && !(is_in_place && heir.data(LE, new)? == section.data(LE, old)?) {
            return Ok(false);
        }
    }
    Ok(true)
}
