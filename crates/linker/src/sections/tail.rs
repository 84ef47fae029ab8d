//! The sections of the tail, which callers may replace. Those of HIP, `.hip_fatbin`, they may also look at.
//!
//! They go last in memory, so no other address depends on their size.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rayon::prelude::*;

use super::input_section::{HIP_FAT_BINARY, is_fat_binary};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields, RelocationFields, SymbolFields};
use crate::base::ids::{FileId, SectionId};
use crate::base::input::Input;
use crate::elf_file::decode_relocations;
use crate::resolve::Resolved;
use crate::target::RelocationExpression;
use crate::target::x86_64::X86_64;

const WRAPPERS_NAME: &[u8] = b".hipFatBinSegment";

/// Names one input section of the tail.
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

/// An offset in a tail section that something points at.
struct TailReference {
    section: SectionId,
    offset: u64,
    is_from_wrapper: bool,
}

impl<'a> Resolved<'a> {
    /// The `.hip_fatbin` sections of the loaded objects, in link order. Their contents are not touched.
    pub fn tail_sections(&self) -> Result<Vec<TailSection<'a>>> {
        let objects = &self.resolution.objects;
        let ids: Vec<SectionId> =
            objects.par_iter().flat_map_iter(|&file| self.tails_of(file, HIP_FAT_BINARY)).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut tails = Vec::new();
        for &id in &ids {
            let file = &self.files[id.file];
            let bytes = file.object.raw_contents(self.header(id));
            tails.push(TailSection {
                id: TailId(id),
                input: file.input.clone(),
                bytes,
                entries: Vec::new(),
                other_references: Vec::new(),
            });
        }
        let indexes: BTreeMap<SectionId, usize> = ids.into_iter().zip(0..).collect();
        let by_file: Vec<_> = objects.par_iter().map(|&file| self.references_from(file, &indexes)).collect();
        for references in by_file {
            for reference in references? {
                let tail = &mut tails[indexes[&reference.section]];
                if reference.is_from_wrapper {
                    tail.entries.push(reference.offset);
                } else {
                    tail.other_references.push(reference.offset);
                }
            }
        }
        for tail in &mut tails {
            for offsets in [&mut tail.entries, &mut tail.other_references] {
                offsets.sort_unstable();
                offsets.dedup();
            }
        }
        Ok(tails)
    }

    /// The first section of this name in a file, if it goes to the tail.
    pub fn tail_id(&self, file: FileId, name: &[u8]) -> Option<TailId> {
        self.tails_of(file, name).next().map(TailId)
    }

    fn tails_of<'s>(&'s self, file: FileId, name: &'s [u8]) -> impl Iterator<Item = SectionId> {
        let object = &self.files[file].object;
        let is_relocated =
            |index| object.headers.iter().any(|header| header.holds_relocations() && header.info() == index);
        let is_plain = move |header: &elf::SectionHeader| is_fat_binary(object.unterminated_name(header), header);
        let named = object.named(name).filter(move |&index| is_plain(&object.headers[index]) && !is_relocated(index));
        let is_kept = move |index: &usize| self.discarded_sections(file).all(|lost| lost != *index);
        named.filter(is_kept).map(move |index| SectionId::new(file, index))
    }

    /// What a file's wrappers point at and, if it has a tail section itself, what its symbols and other relocations do.
    fn references_from(&self, id: FileId, tails: &BTreeMap<SectionId, usize>) -> Result<Vec<TailReference>> {
        let file = &self.files[id];
        let object = &file.object;
        let has_tail = tails.range(SectionId::new(id, 0)..).next().is_some_and(|(section, _)| section.file == id);
        // The section and the value of a symbol, if it is defined in a tail section.
        let place_in_tail = |index: usize| {
            let section = self.section_of_symbol(id, index).filter(|section| tails.contains_key(section))?;
            let definition = match index.checked_sub(object.first_global) {
                Some(global) => self.definition(self.names.of_file[id][global])?,
                None => &object.symbols[index],
            };
            Some((section, definition.value()))
        };
        let mut references = Vec::new();
        if has_tail {
            for (index, symbol) in object.symbols.iter().enumerate() {
                if symbol.kind() != elf::STT_SECTION
                    && let Some((section, offset)) = place_in_tail(index)
                {
                    references.push(TailReference { section, offset, is_from_wrapper: false });
                }
            }
        }
        for header in object.headers.iter().filter(|header| header.holds_relocations()) {
            let relocated = object.headers.get(header.info());
            let is_from_wrapper = relocated.is_some_and(|relocated| object.name(relocated) == WRAPPERS_NAME);
            if !is_from_wrapper && !has_tail {
                continue;
            }
            let relocations = decode_relocations(object, header, &X86_64)
                .map_err(|cause| Diagnostics::error(cause.message(&file.input)))?;
            for relocation in relocations.iter() {
                let Some((section, value)) = place_in_tail(relocation.symbol()) else { continue };
                // The addend of a PC-relative field is 4 short of the byte that is meant.
                let bias =
                    if X86_64.relocation(relocation.kind()).formula == RelocationExpression::Absolute { 0 } else { 4 };
                let offset = value.wrapping_add_signed(relocation.addend()).wrapping_add(bias);
                references.push(TailReference { section, offset, is_from_wrapper });
            }
        }
        Ok(references)
    }
}
