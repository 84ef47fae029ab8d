//! Merges the metadata notes of all objects into one.
//!
//! The runtime fails to load a module whose note lists a kernel that is gone, and silently skips a second note that
//! has printf formats. So the output has one note, with one entry for each kernel that the runtime can find.

use std::collections::{BTreeMap, HashSet};

use offld_linker::{Diagnostics, Result};

use crate::code_object::descriptor::ResourceUsage;
use crate::code_object::program::{KernelId, Program};
use crate::metadata::document::{KERNELS, KernelEntry, MALFORMED, NOTE_OWNER, NOTE_TYPE, PRINTF, TARGET, VERSION};
use crate::metadata::hidden_arguments::{ARGUMENTS, ArgumentChanges};
use crate::metadata::message_pack::{
    EncodedValue, Malformed, encode_array, encode_boolean, encode_map, encode_number, encode_text,
};
use crate::passes::note::{LinkMetadata, MatchedEntry, NoteSection};
use crate::passes::resources::KernelUpdate;
use crate::target::header::TargetHeader;
use crate::target::processor::Processor;

/// The new contents of each note section of `metadata`, or `None` if they can stay as they are.
pub(super) fn merge(
    metadata: &LinkMetadata<'_>,
    program: &Program<'_>,
    is_listed: impl Fn(KernelId) -> bool,
    updates: &BTreeMap<KernelId, KernelUpdate>,
) -> Result<Option<Vec<Vec<u8>>>> {
    let mut is_changed = metadata.documents().count() > 1;
    let mut kernels = Vec::new();
    for (index, &MatchedEntry { kernel, entry }) in metadata.entries.iter().enumerate() {
        let is_dropped = kernel.is_some_and(|kernel| !is_listed(kernel) || metadata.entry_of[kernel.0] != Some(index));
        if is_dropped {
            is_changed = true;
        } else if let Some(update) = kernel.and_then(|kernel| updates.get(&kernel))
            && let Some(processor) = program.processor
        {
            is_changed = true;
            kernels.push(updated(entry, update, processor, program.header));
        } else {
            kernels.push(entry.encoded.0.to_vec());
        }
    }
    if !is_changed {
        return Ok(None);
    }
    // The first section gets the merged document, and the others keep only their other notes.
    let mut document = Some(merged_document(metadata, program, &kernels)?);
    let mut contents = Vec::new();
    for section in &metadata.sections {
        contents.push(write_section(section, document.take().as_deref()));
    }
    Ok(Some(contents))
}

/// The section with `document` in place of all its metadata.
fn write_section(section: &NoteSection<'_>, document: Option<&[u8]>) -> Vec<u8> {
    let mut output = Vec::new();
    let mut write_note = |owner: &[u8], kind: u32, contents: &[u8]| {
        // The owner's name ends with a NUL, which counts in its size.
        for word in [owner.len() as u32 + 1, contents.len() as u32, kind] {
            output.extend(word.to_le_bytes());
        }
        output.extend_from_slice(owner);
        output.resize((output.len() + 1).next_multiple_of(section.alignment), 0);
        output.extend_from_slice(contents);
        output.resize(output.len().next_multiple_of(section.alignment), 0);
    };
    if let Some(document) = document {
        write_note(NOTE_OWNER, NOTE_TYPE, document);
    }
    for note in &section.other_notes {
        write_note(note.owner, note.kind, note.contents);
    }
    output
}

/// For a key that has no rule of its own, the first value counts.
fn merged_document(metadata: &LinkMetadata<'_>, program: &Program<'_>, kernels: &[Vec<u8>]) -> Result<Vec<u8>> {
    let mut firsts: Vec<_> = metadata.documents().flat_map(|(_, document)| &document.entries).collect();
    firsts.sort_by_key(|(key, _)| key);
    firsts.dedup_by_key(|(key, _)| key);
    let mut entries = Vec::new();
    for &(key, first) in firsts {
        let value = match key {
            KERNELS => encode_array(kernels),
            PRINTF => merged_formats(metadata, program)?,
            TARGET => merged_target(program, first),
            VERSION => metadata.values_of(VERSION).map(|(_, version)| version.0).max().unwrap_or(first.0).to_vec(),
            _ => first.0.to_vec(),
        };
        entries.push((key, value));
    }
    Ok(encode_map(&entries))
}

fn merged_formats(metadata: &LinkMetadata<'_>, program: &Program<'_>) -> Result<Vec<u8>> {
    if let Some(clash) = metadata.clash_of_formats(program) {
        let remedy = "link them as bitcode, so that the compiler numbers all formats at once";
        return Err(Diagnostics::error(format!("{clash}\n>>> {remedy}")));
    }
    let mut formats = Vec::new();
    let mut seen = HashSet::new();
    for (object, list) in metadata.values_of(PRINTF) {
        let items = list.items().map_err(|Malformed| program[object].malformed(MALFORMED))?;
        formats.extend(items.into_iter().filter(|format| seen.insert(format.text())).map(|format| format.0));
    }
    Ok(encode_array(&formats))
}

/// The triple stays, and the target id after it becomes that of the output's header.
fn merged_target(program: &Program<'_>, first: EncodedValue<'_>) -> Vec<u8> {
    let text = first.text().unwrap_or_default();
    if let Some(dash) = memchr::memmem::find(text, b"-gfx")
        && let Some(target) = program.header.target_id()
    {
        return encode_text(&[&text[..=dash], target.to_string().as_bytes()].concat());
    }
    first.0.to_vec()
}

/// The keys and values in which a note entry states its resource usage.
fn usage_fields(usage: &ResourceUsage, processor: &Processor) -> [(&'static [u8], Vec<u8>); 7] {
    let registers = usage.registers;
    [
        (b".vgpr_count", encode_number(processor.total_vgprs(registers.vgprs, registers.agprs).into())),
        (b".agpr_count", encode_number(registers.agprs.into())),
        (b".sgpr_count", encode_number(registers.sgprs.into())),
        (b".private_segment_fixed_size", encode_number(usage.stack.fixed.into())),
        (b".uses_dynamic_stack", encode_boolean(usage.stack.is_dynamic)),
        (b".group_segment_fixed_size", encode_number(usage.lds.into())),
        (b".max_flat_workgroup_size", encode_number(usage.max_workgroup_size.into())),
    ]
}

/// A note entry with the values that have changed. A key that the entry lacks is not added.
fn updated(entry: KernelEntry<'_>, update: &KernelUpdate, processor: &Processor, header: TargetHeader) -> Vec<u8> {
    let stated = usage_fields(&update.stated, processor);
    let mut changed: BTreeMap<_, _> =
        usage_fields(&update.usage, processor).into_iter().filter(|field| !stated.contains(field)).collect();
    if update.hidden_arguments != ArgumentChanges::default()
        && let Some(arguments) = update.hidden_arguments.apply(entry.encoded, header)
    {
        changed.insert(ARGUMENTS, arguments);
    }
    // The entry has been read once already, so it is a map.
    let mut fields = Vec::new();
    for (key, old) in entry.encoded.entries().unwrap_or_default() {
        fields.push((key, changed.remove(key).unwrap_or_else(|| old.0.to_vec())));
    }
    encode_map(&fields)
}
