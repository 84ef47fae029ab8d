//! Replaces the fat binaries of relocatable objects.

use object::elf;
use object::read::elf::{FileHeader, SectionHeader};
use offld_bundler::Pieces;
use offld_bundler::fat_binary::RejoinedFatBinary;
use offld_linker::objects::{ElfEditor, ElfObject, FileLayout, Relocation, Symbol};
use offld_linker::{Input, Result, Store};

use super::moves::{ascending, new_offset};
use super::session::FileSession;
use crate::repack::FatBinary;
use crate::support::elf::{Header, LE};
use crate::support::errors::damaged;

/// An object, and what leads into each of its sections `.hip_fatbin`.
struct FatObject<'a> {
    object: ElfObject<'a>,
    sections: Vec<FatSection<'a>>,
}

struct FatSection<'a> {
    index: usize,
    bytes: &'a [u8],
    /// In the order of the file.
    references: Vec<Reference>,
    pointers: Vec<u64>,
    other_references: Vec<u64>,
}

/// A relocation that leads into the section.
struct Reference {
    table: usize,
    entry: usize,
    symbol_value: u64,
    target: u64,
    is_from_wrapper: bool,
}

/// The new contents of each object; `None` for one that stays as it is. Their bundles are repacked in parallel.
pub(super) fn rewrite<'a>(inputs: &[Input<'a>], session: &FileSession<'a>) -> Result<Vec<Option<Pieces<'a>>>> {
    let mut objects = Vec::new();
    for input in inputs {
        objects.push(FatObject::parse(input)?);
        session.store.release(input.bytes);
    }
    let mut fat_binaries = Vec::new();
    for FatObject { object, sections } in &objects {
        for FatSection { bytes, pointers, other_references, .. } in sections {
            fat_binaries.push(FatBinary { input: &object.input, bytes, pointers, other_references });
        }
    }
    let mut repacked = session.repack(&fat_binaries)?.into_iter();
    let mut rewritten = Vec::new();
    for object in &objects {
        let mut new = object.with(repacked.by_ref().take(object.sections.len()).collect(), session.store)?;
        if let Some(pieces) = &mut new {
            session.spool.set_aside(pieces);
        }
        rewritten.push(new);
        session.store.release(object.object.input.bytes);
    }
    Ok(rewritten)
}

/// The offset in the file of the bundle that each wrapper leads to.
pub(super) fn wrapped_bundles(input: &Input<'_>) -> Result<Vec<u64>> {
    let FatObject { object, sections } = FatObject::parse(input)?;
    let mut offsets = Vec::new();
    for section in sections {
        let start = object.section(section.index)?.sh_offset(LE);
        let from_wrappers = section.references.iter().filter(|reference| reference.is_from_wrapper);
        offsets.extend(from_wrappers.map(|reference| start.wrapping_add(reference.target)));
    }
    Ok(offsets)
}

impl<'a> FatObject<'a> {
    fn parse(input: &Input<'a>) -> Result<Self> {
        let object = ElfObject::parse(input)?;
        let mut sections = Vec::new();
        for (index, header) in object.sections().iter().enumerate() {
            if object.section_name(header) == b".hip_fatbin" && header.sh_type(LE) == elf::SHT_PROGBITS {
                sections.push(FatSection::parse(&object, index)?);
            }
        }
        Ok(Self { object, sections })
    }

    /// The object with one item of `replacements` for each of its sections.
    fn with(&self, replacements: Vec<Option<RejoinedFatBinary<'a>>>, store: &Store) -> Result<Option<Pieces<'a>>> {
        let mut editor = ElfEditor::new(&self.object);
        for (section, new) in self.sections.iter().zip(replacements) {
            if let Some(new) = new {
                section.replace(&mut editor, &new)?;
                new.pieces.iter().for_each(|piece| store.release(piece));
            }
        }
        if !editor.is_changed() {
            return Ok(None);
        }
        Ok(Some(editor.write(FileLayout::PageAligned)?))
    }
}

impl<'a> FatSection<'a> {
    fn parse(object: &ElfObject<'a>, index: usize) -> Result<Self> {
        if !Header::parse(object.input.bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_X86_64) {
            return Err(damaged(&object.input, "it is not for x86-64"));
        }
        let symbols = object.symbols()?;
        let references = find_references(object, &symbols, index)?;
        let (wrappers, others): (Vec<_>, Vec<_>) = references.iter().partition(|reference| reference.is_from_wrapper);
        let pointers = ascending(wrappers.iter().map(|reference| reference.target));
        let defined = symbols.iter().filter(|symbol| symbol.section.index() == Some(index)).map(|symbol| symbol.value);
        let other_references = ascending(others.iter().map(|reference| reference.target).chain(defined));
        let bytes = object.contents(object.section(index)?)?;
        Ok(Self { index, bytes, references, pointers, other_references })
    }

    fn replace(&self, editor: &mut ElfEditor<'_, 'a>, new: &RejoinedFatBinary<'a>) -> Result<()> {
        let moved = |offset| new_offset(&new.moves, offset);
        editor.set_contents(self.index, new.pieces.concat());
        editor.header_mut(self.index).sh_addralign.set(LE, new.alignment);
        for symbol in editor.symbols_mut()? {
            if symbol.section.index() == Some(self.index) {
                let end = moved(symbol.value.saturating_add(symbol.size));
                symbol.value = moved(symbol.value);
                symbol.size = end.saturating_sub(symbol.value);
            }
        }
        for reference in &self.references {
            let old_distance = reference.target.wrapping_sub(reference.symbol_value);
            let new_distance = moved(reference.target).wrapping_sub(moved(reference.symbol_value));
            let addend = &mut editor.relocations_mut(reference.table)?[reference.entry].addend;
            *addend = addend.wrapping_add_unsigned(new_distance.wrapping_sub(old_distance));
        }
        Ok(())
    }
}

fn find_references(object: &ElfObject<'_>, symbols: &[Symbol<'_>], section: usize) -> Result<Vec<Reference>> {
    let mut references = Vec::new();
    for table in object.relocation_tables() {
        if table.relocated_section == section {
            return Err(damaged(&object.input, "a relocation applies to .hip_fatbin"));
        }
        let is_from_wrapper = object.section_name(object.section(table.relocated_section)?) == b".hipFatBinSegment";
        for (entry, relocation) in object.relocations(table.index)?.iter().enumerate() {
            let symbol = &symbols[relocation.symbol];
            if symbol.section.index() != Some(section) {
                continue;
            }
            if table.kind == elf::SHT_REL {
                return Err(damaged(&object.input, "a relocation without an addend leads into .hip_fatbin"));
            }
            let Some(distance) = distance_from_symbol(relocation) else {
                return Err(damaged(&object.input, "a relocation of an unusual kind leads into .hip_fatbin"));
            };
            let target = symbol.value.wrapping_add_signed(distance);
            references.push(Reference {
                table: table.index,
                entry,
                symbol_value: symbol.value,
                target,
                is_from_wrapper,
            });
        }
    }
    Ok(references)
}

/// How far after its symbol the byte is that a relocation means.
fn distance_from_symbol(relocation: &Relocation) -> Option<i64> {
    match elf::RelocationType(relocation.kind) {
        elf::R_X86_64_64 | elf::R_X86_64_32 | elf::R_X86_64_32S | elf::R_X86_64_GOTOFF64 => Some(relocation.addend),
        // The addend of a field in an instruction is 4 short.
        elf::R_X86_64_PC32 => relocation.addend.checked_add(4),
        elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX | elf::R_X86_64_GOT64 => Some(0),
        _ => None,
    }
}
