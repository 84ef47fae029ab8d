//! Reads the metadata notes of all objects, and matches their entries with the kernels.

use std::collections::{BTreeSet, HashMap};

use object::LittleEndian as LE;
use object::elf::SHT_NOTE;
use offld_linker::Result;
use rayon::prelude::*;

use crate::code_object::program::{KernelId, ObjectId, Program};
use crate::metadata::document::{
    KernelEntry, KernelMetadata, MALFORMED, MetadataDocument, OtherNote, PRINTF, SectionNotes,
};
use crate::metadata::hidden_arguments::HiddenBlock;
use crate::metadata::message_pack::{EncodedValue, Malformed};
use crate::target::header::TargetHeader;

/// The metadata of all objects.
pub(crate) struct LinkMetadata<'a> {
    pub sections: Vec<NoteSection<'a>>,
    /// Every entry of every note, in link order.
    pub entries: Vec<MatchedEntry<'a>>,
    /// By kernel: the index of its first entry.
    pub entry_of: Vec<Option<usize>>,
    objects_with_formats: BTreeSet<ObjectId>,
}

/// An entry of a note, with its kernel if there is a descriptor for it.
pub(crate) struct MatchedEntry<'a> {
    pub kernel: Option<KernelId>,
    pub entry: KernelEntry<'a>,
}

/// A section with metadata notes.
pub(crate) struct NoteSection<'a> {
    pub object: ObjectId,
    pub index: usize,
    pub alignment: usize,
    documents: Vec<MetadataDocument<'a>>,
    pub other_notes: Vec<OtherNote<'a>>,
}

/// A note section whose documents have not been looked into.
pub(crate) struct UnreadNotes<'a> {
    index: usize,
    alignment: u64,
    pub notes: SectionNotes<'a>,
}

/// The note sections of an object.
pub(crate) fn notes_of<'a>(program: &Program<'a>, object: ObjectId) -> Result<Vec<UnreadNotes<'a>>> {
    let mut sections = Vec::new();
    if !program.has_metadata() {
        return Ok(sections);
    }
    for (index, section) in program[object].sections.iter().enumerate() {
        if section.kind() != SHT_NOTE || program.is_discarded(object, index) {
            continue;
        }
        let alignment = if section.header.sh_addralign.get(LE) == 8 { 8 } else { 4 };
        let notes =
            SectionNotes::read(section.bytes, alignment).map_err(|Malformed| program[object].malformed(MALFORMED))?;
        sections.push(UnreadNotes { index, alignment, notes });
    }
    Ok(sections)
}

impl<'a> LinkMetadata<'a> {
    pub fn read(program: &Program<'a>) -> Result<Self> {
        let objects = (0..program.objects.len()).into_par_iter();
        let by_object: Vec<_> = objects.map(|object| NoteSection::read_all(program, ObjectId(object))).collect();
        let mut sections = Vec::new();
        for of_object in by_object {
            sections.extend(of_object?);
        }

        // An entry belongs to the descriptor in its own object, or failing that to the global one.
        let mut kernels = HashMap::new();
        for (id, kernel) in program.kernels() {
            let symbol = &program[kernel.descriptor_symbol];
            kernels.insert((Some(kernel.location.object), symbol.name), id);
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
                entries.push(MatchedEntry { kernel, entry });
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

    pub fn hidden_block(&self, kernel: KernelId, header: TargetHeader) -> Option<HiddenBlock> {
        HiddenBlock::read(self.entries[self.entry_of[kernel.0]?].entry.encoded, header)
    }

    pub fn of(&self, kernel: KernelId) -> Option<&KernelMetadata<'a>> {
        self.entry_of[kernel.0].map(|index| &self.entries[index].entry.metadata)
    }

    /// Whether an object is the output of one compilation, and not several that some linker joined as they were.
    pub fn is_from_one_compilation(&self, object: ObjectId) -> bool {
        let first = self.sections.partition_point(|section| section.object < object);
        let own = self.sections[first..].iter().take_while(|section| section.object == object);
        own.map(|section| section.documents.len()).sum::<usize>() <= 1
    }

    pub fn documents(&self) -> impl Iterator<Item = (ObjectId, &MetadataDocument<'a>)> {
        self.sections.iter().flat_map(|section| section.documents.iter().map(|document| (section.object, document)))
    }

    /// Each object's value for a top-level key.
    pub fn values_of(&self, wanted: &'static [u8]) -> impl Iterator<Item = (ObjectId, EncodedValue<'a>)> {
        self.documents().flat_map(move |(object, document)| {
            document.entries.iter().filter(move |(key, _)| *key == wanted).map(move |&(_, value)| (object, value))
        })
    }

    /// Why the printf formats of all objects cannot be in one list, if they cannot.
    pub fn clash_of_formats(&self, program: &Program<'_>) -> Option<String> {
        let mut seen = HashMap::new();
        for (object, list) in self.values_of(PRINTF) {
            for format in list.items().unwrap_or_default() {
                // A format starts with the number by which code refers to it, or with 0 if a hash in the text does that.
                let text = format.text().unwrap_or_default();
                let key = match text.split(|&byte| byte == b':').next() {
                    Some(b"0") | None => text,
                    Some(number) => number,
                };
                let &mut (earlier_object, earlier_text) = seen.entry(key).or_insert((object, text));
                if earlier_text != text {
                    let first = &program[earlier_object].input().name;
                    let second = &program[object].input().name;
                    return Some(format!("{first} and {second} give the same number to different printf formats"));
                }
            }
        }
        None
    }
}

impl<'a> NoteSection<'a> {
    fn read_all(program: &Program<'a>, object: ObjectId) -> Result<Vec<Self>> {
        let mut sections = Vec::new();
        for UnreadNotes { index, alignment, notes } in notes_of(program, object)? {
            if notes.documents.is_empty() {
                continue;
            }
            let mut documents = Vec::new();
            for bytes in notes.documents {
                documents
                    .push(MetadataDocument::read(bytes).map_err(|Malformed| program[object].malformed(MALFORMED))?);
            }
            sections.push(Self { object, index, alignment: alignment as usize, documents, other_notes: notes.others });
        }
        Ok(sections)
    }
}
