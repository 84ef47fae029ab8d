//! `--offload-gc`, the host's half: which kernels and device variables can live host code reach?
//!
//! Host code knows each by a stand-in, a symbol whose address was registered under the device's name. Registration
//! refers to all of them, so we mark without those edges. A stand-in that is not reached loses its registration, and
//! only the names of the others are roots of the device links.

use std::collections::{BTreeSet, HashMap, HashSet};

use object::elf;

use offld_linker::objects::{ElfEditor, ElfObject, Relocation};
use offld_linker::options::Name;
use offld_linker::{Diagnostics, FileId, Input, Reach, Resolved, Result, Store, demangle};
use rayon::prelude::*;

use super::calls::{self, Registration, Registrations};
use super::entries;
use crate::support::elf::edited;

/// Instructions that do nothing, as long as the two kinds of call.
const NO_OPERATIONS: [&[u8]; 2] = [&[0x0f, 0x1f, 0x44, 0, 0], &[0x66, 0x0f, 0x1f, 0x44, 0, 0]];

/// The outcome for the host.
pub(super) struct Collected<'a> {
    /// The device names that stay registered.
    pub used: HashSet<Name>,
    /// The objects, without the registrations that went.
    pub objects: Vec<(FileId, Input<'a>)>,
    pub warnings: Diagnostics,
}

/// `objects` are all that are loaded. With `keeps_registered`, as `-r` needs, only what is never registered goes.
pub(super) fn collect<'a>(
    resolved: &Resolved<'a>,
    objects: &[(FileId, ElfObject<'a>)],
    keeps_registered: bool,
    store: &'a Store,
) -> Result<Collected<'a>> {
    let _span = tracing::info_span!("find the kernels that the host uses").entered();
    let found: Vec<_> = objects.par_iter().map(|(_, object)| registrations_of(object)).collect();
    let found = found.into_iter().collect::<Result<Vec<_>>>()?;
    let all = || objects.iter().zip(&found).flat_map(|(file, found)| found.removable.iter().map(move |it| (file, it)));

    let edge = |file, it: &Registration<'_>| (file, it.section, it.address.offset);
    let edges: HashSet<_> = all().map(|((file, _), registration)| edge(*file, registration)).collect();
    let ignore = |file, section, offset| edges.contains(&(file, section, offset));
    let reach = (!keeps_registered).then(|| resolved.reach_in_output(&ignore)).transpose()?;

    let by_id = objects.iter().map(|(file, object)| (*file, object)).collect();
    let mut used: HashSet<Name> = found.iter().flat_map(|found| &found.fixed).map(|name| name.to_vec()).collect();
    for ((file, _), registration) in all() {
        if reach.as_ref().map_or(Ok(true), |reach| is_reached(resolved, reach, &by_id, *file, registration))? {
            used.insert(registration.name.to_vec());
        }
    }

    let mut warnings = Diagnostics::default();
    let kernels: Vec<_> = all().filter(|(_, it)| it.is_kernel).map(|((_, object), it)| (object, it)).collect();
    if !keeps_registered && kernels.iter().all(|(_, kernel)| used.contains(kernel.name)) {
        warn_about_exports(resolved, &kernels, &mut warnings)?;
    }

    let mut edited_objects = Vec::new();
    for ((file, object), found) in objects.iter().zip(&found) {
        let unused: Vec<_> = found.removable.iter().filter(|registration| !used.contains(registration.name)).collect();
        edited_objects.push((*file, without_registrations(object, &unused, store)?));
    }
    Ok(Collected { used, objects: edited_objects, warnings })
}

/// Turns the calls into instructions that do nothing, and their relocations into `R_X86_64_NONE`.
fn without_registrations<'a>(
    object: &ElfObject<'a>,
    unused: &[&Registration<'_>],
    store: &'a Store,
) -> Result<Input<'a>> {
    if unused.is_empty() {
        return Ok(object.input.clone());
    }
    let mut editor = ElfEditor::new(object);
    let mut offsets_by_section: HashMap<usize, HashSet<u64>> = HashMap::new();
    for registration in unused {
        let offsets = offsets_by_section.entry(registration.section).or_default();
        offsets.insert(registration.address.offset);
        if let Some(call) = &registration.call {
            offsets.insert(call.relocation.offset);
            let no_operation = NO_OPERATIONS[call.instruction.len() - NO_OPERATIONS[0].len()];
            editor.contents_mut(registration.section)?[call.instruction.clone()].copy_from_slice(no_operation);
        }
    }
    // OpenMP's runtime passes over an entry only if it has no size either.
    for table in entries::tables_of(object)? {
        let Some(offsets) = offsets_by_section.get(&table.index) else { continue };
        for entry in table.entries.iter().filter(|entry| offsets.contains(&entry.address.offset)) {
            let size = entry.address.offset as usize + usize::from(table.layout.size - table.layout.address);
            editor.contents_mut(table.index)?[size..][..8].fill(0);
        }
    }
    for table in object.relocation_tables() {
        let Some(offsets) = offsets_by_section.get(&table.relocated_section) else { continue };
        for relocation in editor.relocations_mut(table.index)? {
            if offsets.contains(&relocation.offset) {
                *relocation = Relocation { symbol: 0, kind: elf::R_X86_64_NONE.0, ..*relocation };
            }
        }
    }
    edited(editor, store)
}

/// For a link in which all `kernels` stay: says so if exports are a reason.
fn warn_about_exports(
    resolved: &Resolved<'_>,
    kernels: &[(&ElfObject<'_>, &Registration<'_>)],
    warnings: &mut Diagnostics,
) -> Result<()> {
    let mut exported = BTreeSet::new();
    for (object, kernel) in kernels {
        let handle = object.symbol(kernel.address.symbol)?;
        if !handle.is_local() && resolved.symbol(handle.name).is_some_and(|symbol| symbol.exported) {
            exported.insert(kernel.name);
        }
    }
    let Some(example) = exported.first() else { return Ok(()) };
    let registered: HashSet<_> = kernels.iter().map(|(_, kernel)| kernel.name).collect();
    warnings.add_warning(format!(
        "--offload-gc can drop no registered kernel: the output exports the handles of {} of the {}, such as {}\n\
         >>> export only the interface: link with a version script, or compile with -fvisibility=hidden\n\
         >>> compile with -ffunction-sections -fdata-sections too",
        exported.len(),
        registered.len(),
        demangle(example)
    ));
    Ok(())
}

fn registrations_of<'a>(object: &ElfObject<'a>) -> Result<Registrations<'a>> {
    let mut found = Registrations::default();
    let tables = entries::tables_of(object)?;
    let registers = || object.has_symbol_with_prefix(b"__hipRegisterFatBinary");
    if object.relocation_tables().any(|table| table.kind == elf::SHT_CREL) && (!tables.is_empty() || registers()) {
        return Err(Diagnostics::error(format!(
            "{}: --offload-gc cannot read registrations with CREL relocations; compile without -Wa,--crel",
            object.input.name
        )));
    }
    for table in tables {
        for entry in table.entries {
            if entry.is_plain() {
                found.removable.push(Registration {
                    name: entry.name,
                    is_kernel: entry.size == 0,
                    section: table.index,
                    address: entry.address,
                    call: None,
                });
            } else {
                found.fixed.push(entry.name);
            }
        }
    }
    calls::read(object, &mut found)?;
    Ok(found)
}

/// A stand-in that is not in a section of ours counts as reached.
fn is_reached(
    resolved: &Resolved<'_>,
    reach: &Reach,
    objects: &HashMap<FileId, &ElfObject<'_>>,
    file: FileId,
    registration: &Registration<'_>,
) -> Result<bool> {
    let is_live = |file, section: Option<usize>| section.is_none_or(|section| reach.contains(file, section));
    let symbol = objects[&file].symbol(registration.address.symbol)?;
    if symbol.is_local() {
        return Ok(is_live(file, symbol.section.index()));
    }
    let Some((file, index)) = resolved.symbol(symbol.name).and_then(|symbol| symbol.definition) else {
        return Ok(true);
    };
    let Some(object) = objects.get(&file) else { return Ok(true) };
    Ok(is_live(file, object.symbol(index)?.section.index()))
}
