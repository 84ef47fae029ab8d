//! The tail: `.hip_fatbin` sections, which callers may look at and replace.
//!
//! They go last in memory, so no other address depends on their size.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::input_section::TAIL_NAME;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, SymbolFields};
use crate::base::ids::{FileId, SectionId};
use crate::base::input::Input;
use crate::elf_file::decode_relocations;
use crate::input::blame;
use crate::resolve::Resolved;
use crate::target::Formula;
use crate::target::x86_64::X86_64;

const WRAPPERS_NAME: &[u8] = b".hipFatBinSegment";

/// Names one `.hip_fatbin` input section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TailId(pub(crate) SectionId);

/// A `.hip_fatbin` section of a loaded object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TailSection<'a> {
    /// Its id.
    pub id: TailId,
    /// The object that it is in.
    pub input: Input<'a>,
    /// Its contents.
    pub bytes: &'a [u8],
    /// The offsets that the pointers of `.hipFatBinSegment`, in any object, lead to; ascending, without repeats.
    pub entries: Vec<u64>,
    /// The offsets that symbols and all other relocations of its object lead to; ascending, without repeats.
    pub other_references: Vec<u64>,
}

/// New contents for a tail section.
#[derive(Clone, Debug)]
pub struct Payload<'a> {
    /// The section to replace.
    pub id: TailId,
    /// A power of two, at most 4096.
    pub alignment: u64,
    /// The contents, piece by piece. Slices of the section's own object are copied by the kernel.
    pub pieces: Vec<Cow<'a, [u8]>>,
    /// Pairs of an old and a new offset, ascending. Any other offset keeps its distance from the pair before it.
    pub moves: Vec<(u64, u64)>,
}

/// An offset in a tail section, and whether a wrapper points at it.
type Reference = (SectionId, u64, bool);

impl<'a> Resolved<'a> {
    /// The `.hip_fatbin` sections of the loaded objects, in link order. Their contents are not touched.
    pub fn tail_sections(&self) -> Result<Vec<TailSection<'a>>> {
        let objects = &self.resolution.objects;
        let ids: Vec<SectionId> = objects.par_iter().flat_map_iter(|&file| self.tails_of(file)).collect();
        let mut offsets: BTreeMap<SectionId, [Vec<u64>; 2]> = ids.iter().map(|&id| (id, Default::default())).collect();
        let references: Vec<Result<Vec<Reference>>> =
            objects.par_iter().map(|&file| self.references_from(file, &offsets)).collect();
        for (section, offset, is_entry) in references.into_iter().collect::<Result<Vec<_>>>()?.concat() {
            offsets.entry(section).or_default()[usize::from(is_entry)].push(offset);
        }
        let view = |id: SectionId| {
            let [other_references, entries] = offsets.remove(&id).unwrap_or_default().map(|mut offsets| {
                offsets.sort_unstable();
                offsets.dedup();
                offsets
            });
            let file = &self.files[id.file];
            TailSection {
                id: TailId(id),
                input: file.input.clone(),
                bytes: file.object.raw_contents(self.header(id)),
                entries,
                other_references,
            }
        };
        Ok(ids.into_iter().map(view).collect())
    }

    fn tails_of(&self, file: FileId) -> impl Iterator<Item = SectionId> {
        let object = &self.files[file].object;
        let is_relocated =
            |index| object.headers.iter().any(|header| header.holds_relocations() && header.info() == index);
        let is_plain = |header: &elf::Header| header.kind() == elf::SHT_PROGBITS && header.has(elf::SHF_ALLOC);
        let named =
            object.named(TAIL_NAME).filter(move |&index| is_plain(&object.headers[index]) && !is_relocated(index));
        let is_kept = move |index: &usize| self.discarded_sections(file).all(|lost| lost != *index);
        named.filter(is_kept).map(move |index| SectionId::new(file, index))
    }

    /// What a file's wrappers point at and, if it has a tail section itself, what its symbols and other relocations do.
    fn references_from<T>(&self, id: FileId, tails: &BTreeMap<SectionId, T>) -> Result<Vec<Reference>> {
        let (file, object) = (&self.files[id], &self.files[id].object);
        let has_tail = tails.range(SectionId::new(id, 0)..).next().is_some_and(|(section, _)| section.file == id);
        let place = |index: usize| match index.checked_sub(object.first_global) {
            None => Some((
                SectionId::new(id, object.section_of(index, &object.symbols[index])),
                object.symbols[index].value(),
            )),
            Some(global) => {
                let name = *self.names.of_file[id].get(global)?;
                Some((self.bindings.of_name[name].section, self.definition(name)?.value()))
            }
        };
        let place = |index: usize| place(index).filter(|(section, _)| tails.contains_key(section));
        let symbols =
            object.symbols.iter().enumerate().filter(|(_, symbol)| has_tail && symbol.kind() != elf::STT_SECTION);
        let mut references: Vec<Reference> =
            symbols.filter_map(|(index, _)| place(index)).map(|(section, value)| (section, value, false)).collect();
        for header in object.headers.iter().filter(|header| header.holds_relocations() && !tails.is_empty()) {
            let is_wrappers =
                object.headers.get(header.info()).is_some_and(|relocated| object.name(relocated) == WRAPPERS_NAME);
            if is_wrappers || has_tail {
                let relocations = decode_relocations(object, header, &X86_64)
                    .map_err(|cause| Diagnostics::error(blame(&file.input, &cause)))?;
                let reference = |relocation: &Rela| {
                    let (section, value) = place(relocation.symbol())?;
                    let bias = if X86_64.relocation(relocation.kind()).formula == Formula::Absolute { 0 } else { 4 };
                    Some((section, value.wrapping_add_signed(relocation.addend()).wrapping_add(bias), is_wrappers))
                };
                references.extend(relocations.iter().filter_map(reference));
            }
        }
        Ok(references)
    }
}
