//! Merges the metadata notes of all objects into one.
//!
//! The runtime fails to load a module whose note lists a kernel that is gone, and silently skips a second note that
//! has printf formats. So the output has one note, with one entry for each kernel that the runtime can find.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use object::LittleEndian as LE;
use object::elf::SHT_NOTE;
use offld_linker::{Diagnostics, Result};
use rayon::prelude::*;

use crate::code_object::descriptor::ResourceUsage;
use crate::code_object::program::{KernelId, ObjectId, Program};
use crate::metadata::document::{
    Document, KERNELS, KernelEntry, KernelMetadata, MALFORMED, NOTE_OWNER, NOTE_TYPE, Notes,
};
use crate::metadata::hidden_arguments::{ARGUMENTS, ArgumentChanges, HiddenBlock};
use crate::metadata::message_pack::{
    Malformed, Value, encode_array, encode_boolean, encode_map, encode_number, encode_text,
};
use crate::passes::resources::KernelUpdate;
use crate::target::processor::Processor;
use crate::target::target_id::Header;

const PRINTF: &[u8] = b"amdhsa.printf";
const TARGET: &[u8] = b"amdhsa.target";
const VERSION: &[u8] = b"amdhsa.version";

/// The metadata of all objects.
pub(crate) struct Metadata<'a> {
    pub sections: Vec<NoteSection<'a>>,
    /// Every entry of every note in link order, with its kernel if there is a descriptor for it.
    entries: Vec<(Option<KernelId>, KernelEntry<'a>)>,
    /// By kernel: the index of its first entry.
    entry_of: Vec<Option<usize>>,
    objects_with_formats: BTreeSet<ObjectId>,
}

/// A section with metadata notes.
pub(crate) struct NoteSection<'a> {
    pub object: ObjectId,
    pub index: usize,
    alignment: usize,
    documents: Vec<Document<'a>>,
    other_notes: Vec<(&'a [u8], u32, &'a [u8])>,
}

/// The note sections of an object, each with its index and alignment. Their documents are not looked into.
pub(crate) fn notes_of<'a>(program: &Program<'a>, object: ObjectId) -> Result<Vec<(usize, u64, Notes<'a>)>> {
    let sections = program[object].sections.iter().enumerate().filter(|(_, section)| section.kind() == SHT_NOTE);
    sections
        .filter(|&(index, _)| program.has_metadata() && !program.is_discarded(object, index))
        .map(|(index, section)| {
            let alignment = if section.header.sh_addralign.get(LE) == 8 { 8 } else { 4 };
            let notes =
                Notes::read(section.bytes, alignment).map_err(|Malformed| program[object].malformed(MALFORMED))?;
            Ok((index, alignment, notes))
        })
        .collect()
}

impl<'a> Metadata<'a> {
    pub fn read(program: &Program<'a>) -> Result<Self> {
        let objects = (0..program.objects.len()).into_par_iter();
        let sections: Vec<_> = objects.map(|object| NoteSection::read_all(program, ObjectId(object))).collect();
        let sections: Vec<_> = sections.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();

        // An entry belongs to the descriptor in its own object, or failing that to the global one.
        let mut kernels = HashMap::new();
        for (id, kernel) in program.kernels() {
            let symbol = &program[kernel.descriptor_symbol];
            kernels.insert((Some(kernel.place.object), symbol.name), id);
            if kernel.prevails && !symbol.is_local() {
                kernels.insert((None, symbol.name), id);
            }
        }
        let mut entries = Vec::new();
        let mut entry_of = vec![None; program.kernels.len()];
        for section in &sections {
            for &entry in section.documents.iter().flat_map(|document| &document.kernels) {
                let find = |object| kernels.get(&(object, entry.metadata.symbol)).copied();
                let kernel = find(Some(section.object)).or_else(|| find(None));
                if let Some(kernel) = kernel {
                    entry_of[kernel.0].get_or_insert(entries.len());
                }
                entries.push((kernel, entry));
            }
        }
        let mut metadata = Self { sections, entries, entry_of, objects_with_formats: BTreeSet::new() };
        metadata.objects_with_formats = metadata.values_of(PRINTF).map(|(object, _)| object).collect();
        Ok(metadata)
    }

    pub fn has_printf_formats(&self, object: ObjectId) -> bool {
        self.objects_with_formats.contains(&object)
    }

    pub fn has_any_printf_formats(&self) -> bool {
        !self.objects_with_formats.is_empty()
    }

    pub fn hidden_block(&self, kernel: KernelId, header: Header) -> Option<HiddenBlock> {
        HiddenBlock::read(self.entries[self.entry_of[kernel.0]?].1.encoded, header)
    }

    pub fn of(&self, kernel: KernelId) -> Option<&KernelMetadata<'a>> {
        self.entry_of[kernel.0].map(|index| &self.entries[index].1.metadata)
    }

    /// Whether an object is the output of one compilation, and not several that some linker joined as they were.
    pub fn is_from_one_compilation(&self, object: ObjectId) -> bool {
        let first = self.sections.partition_point(|section| section.object < object);
        let own = self.sections[first..].iter().take_while(|section| section.object == object);
        own.map(|section| section.documents.len()).sum::<usize>() <= 1
    }

    /// The new contents of each of [`Self::sections`], or `None` if they can stay as they are.
    pub fn merge(
        &self,
        program: &Program<'_>,
        is_listed: impl Fn(KernelId) -> bool,
        updates: &BTreeMap<KernelId, KernelUpdate>,
    ) -> Result<Option<Vec<Vec<u8>>>> {
        let mut is_changed = self.documents().count() > 1;
        let mut kernels = Vec::new();
        for (index, &(kernel, entry)) in self.entries.iter().enumerate() {
            if kernel.is_some_and(|kernel| !is_listed(kernel) || self.entry_of[kernel.0] != Some(index)) {
                is_changed = true;
            } else if let Some((update, processor)) = kernel.and_then(|it| updates.get(&it)).zip(program.processor) {
                is_changed = true;
                kernels.push(updated(entry, update, processor, program.header));
            } else {
                kernels.push(entry.encoded.0.to_vec());
            }
        }
        if !is_changed {
            return Ok(None);
        }
        let mut document = Some(self.merged_document(program, &kernels)?);
        Ok(Some(self.sections.iter().map(|section| section.write(document.take().as_deref())).collect()))
    }

    fn documents(&self) -> impl Iterator<Item = (ObjectId, &Document<'a>)> {
        self.sections.iter().flat_map(|section| section.documents.iter().map(|document| (section.object, document)))
    }

    /// Each object's value for a top-level key.
    fn values_of(&self, wanted: &'static [u8]) -> impl Iterator<Item = (ObjectId, Value<'a>)> {
        self.documents().flat_map(move |(object, document)| {
            document.entries.iter().filter(move |(key, _)| *key == wanted).map(move |&(_, value)| (object, value))
        })
    }

    /// For a key that has no rule of its own, the first value counts.
    fn merged_document(&self, program: &Program<'_>, kernels: &[Vec<u8>]) -> Result<Vec<u8>> {
        let mut firsts: Vec<_> = self.documents().flat_map(|(_, document)| &document.entries).collect();
        firsts.sort_by_key(|(key, _)| key);
        firsts.dedup_by_key(|(key, _)| key);
        let mut entries = Vec::new();
        for &(key, first) in firsts {
            let value = match key {
                KERNELS => encode_array(kernels),
                PRINTF => self.merged_formats(program)?,
                TARGET => merged_target(program, first),
                VERSION => self.values_of(VERSION).map(|(_, version)| version.0).max().unwrap_or(first.0).to_vec(),
                _ => first.0.to_vec(),
            };
            entries.push((key, value));
        }
        Ok(encode_map(&entries))
    }

    /// Why the printf formats of all objects cannot be in one list, if they cannot.
    pub fn clash_of_formats(&self, program: &Program<'_>) -> Option<String> {
        let mut seen = HashMap::new();
        for (object, list) in self.values_of(PRINTF) {
            for format in list.items().unwrap_or_default() {
                // A format starts with the number by which code refers to it, or with 0 if a hash in the text does that.
                let text = format.text().unwrap_or_default();
                let number = text.split(|&byte| byte == b':').next().filter(|&number| number != b"0");
                let &mut (other, earlier) = seen.entry(number.unwrap_or(text)).or_insert((object, text));
                if earlier != text {
                    let names = [other, object].map(|object| &program[object].input.name);
                    return Some(format!(
                        "{} and {} give the same number to different printf formats",
                        names[0], names[1]
                    ));
                }
            }
        }
        None
    }

    fn merged_formats(&self, program: &Program<'_>) -> Result<Vec<u8>> {
        if let Some(clash) = self.clash_of_formats(program) {
            let remedy = "link them as bitcode, so that the compiler numbers all formats at once";
            return Err(Diagnostics::error(format!("{clash}\n>>> {remedy}")));
        }
        let mut formats = Vec::new();
        let mut seen = HashSet::new();
        for (object, list) in self.values_of(PRINTF) {
            let items = list.items().map_err(|Malformed| program[object].malformed(MALFORMED))?;
            formats.extend(items.into_iter().filter(|format| seen.insert(format.text())).map(|format| format.0));
        }
        Ok(encode_array(&formats))
    }
}

impl<'a> NoteSection<'a> {
    fn read_all(program: &Program<'a>, object: ObjectId) -> Result<Vec<Self>> {
        let sections = notes_of(program, object)?.into_iter().filter(|(_, _, notes)| !notes.documents.is_empty());
        sections
            .map(|(index, alignment, notes)| {
                let documents = notes.documents.into_iter().map(Document::read).collect::<std::result::Result<_, _>>();
                let documents = documents.map_err(|Malformed| program[object].malformed(MALFORMED))?;
                Ok(Self { object, index, alignment: alignment as usize, documents, other_notes: notes.others })
            })
            .collect()
    }

    /// The section with `document` in place of all its metadata.
    fn write(&self, document: Option<&[u8]>) -> Vec<u8> {
        let mut output = Vec::new();
        for (owner, kind, contents) in document.map(|it| (NOTE_OWNER, NOTE_TYPE, it)).iter().chain(&self.other_notes) {
            output.extend([owner.len() as u32 + 1, contents.len() as u32, *kind].map(u32::to_le_bytes).as_flattened());
            output.extend_from_slice(owner);
            output.resize((output.len() + 1).next_multiple_of(self.alignment), 0);
            output.extend_from_slice(contents);
            output.resize(output.len().next_multiple_of(self.alignment), 0);
        }
        output
    }
}

/// The triple stays, and the target id after it becomes that of the output's header.
fn merged_target(program: &Program<'_>, first: Value<'_>) -> Vec<u8> {
    let text = first.text().unwrap_or_default();
    match text.windows(4).position(|window| window == b"-gfx").zip(program.header.target_id()) {
        Some((dash, target)) => encode_text(&[&text[..=dash], target.to_string().as_bytes()].concat()),
        None => first.0.to_vec(),
    }
}

/// The figures of a note entry, by their keys.
fn figures(usage: &ResourceUsage, processor: &Processor) -> [(&'static [u8], Vec<u8>); 7] {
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
fn updated(entry: KernelEntry<'_>, update: &KernelUpdate, processor: &Processor, header: Header) -> Vec<u8> {
    let stated = figures(&update.stated, processor);
    let mut changed: BTreeMap<_, _> =
        figures(&update.usage, processor).into_iter().filter(|it| !stated.contains(it)).collect();
    if update.hidden_arguments != ArgumentChanges::default() {
        changed.extend(update.hidden_arguments.apply(entry.encoded, header).map(|arguments| (ARGUMENTS, arguments)));
    }
    // The entry has been read once already, so it is a map.
    let entries = entry.encoded.entries().unwrap_or_default();
    let entries = entries.into_iter().map(|(key, old)| (key, changed.remove(key).unwrap_or_else(|| old.0.to_vec())));
    encode_map(&Vec::from_iter(entries))
}
