//! Finds all that leads into the fat binary of a linked file: wrappers, other pointers and symbols.
//!
//! A pointer is known by its dynamic relocation, and is a wrapper's if the wrapper's magic stands before it. A program
//! at a fixed address has no such relocations, so there the magic is searched for.

use memchr::memmem;
use object::elf::{self, RelocationType, Sym64};
use object::read::elf::{FileHeader, Rela as _, RelrIterator, SectionHeader, Sym as _};
use object::{LittleEndian, SectionIndex, SymbolIndex};
use offld_bundler::fat_binary::MovedOffset;

use super::file::{Checked, LinkedFile};
use super::patches::Patches;
use crate::shrink::moves::new_offset;
use crate::support::elf::{Header, LE, Relocation, Section};

/// All offsets here that do not say otherwise count from the start of the fat binary.
#[derive(Default)]
pub(super) struct References {
    /// In the order of the file.
    pub wrappers: Vec<Wrapper>,
    /// What symbols and all other pointers lead to.
    pub others: Vec<u64>,
    /// Whether any of those is a pointer, or a symbol that others may use.
    pub has_other_pointers: bool,
    fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wrapper {
    /// Where it starts in the file.
    pub file_offset: u64,
    pub bundle: u64,
}

/// A 64-bit word of the file whose value depends on where things are in the fat binary.
struct Field {
    file_offset: u64,
    target: u64,
    /// `None` if the word is the address of the target. Else it is the distance from here: an addend or a size.
    base: Option<u64>,
}

/// A relocation of any form.
struct Pointer {
    /// The address of the word that it fills.
    place: u64,
    kind: RelocationType,
    symbol: Option<SymbolIndex>,
    /// Where in the file the addend is.
    addend_offset: u64,
}

impl References {
    pub fn find(file: &LinkedFile<'_>) -> Checked<Self> {
        let mut references = Self::default();
        for (index, section) in file.sections.enumerate() {
            match section.sh_type(LE) {
                elf::SHT_SYMTAB | elf::SHT_DYNSYM => references.add_symbols(file, index)?,
                elf::SHT_RELA | elf::SHT_REL => references.add_relocations(file, section)?,
                elf::SHT_RELR | elf::SHT_ANDROID_RELR => references.add_packed_relocations(file, section)?,
                elf::SHT_CREL | elf::SHT_ANDROID_REL | elf::SHT_ANDROID_RELA => {
                    return Err("it has relocations in CREL's or Android's form".into());
                }
                _ => {}
            }
        }
        if file.header.e_type(LE) == elf::ET_EXEC {
            references.add_fixed_wrappers(file)?;
        }
        references.wrappers.sort_unstable();
        references.wrappers.dedup();
        Ok(references)
    }

    /// Points every one at the new place of its target, in a fat binary that starts at `address`.
    pub fn update(&self, address: u64, moves: &[MovedOffset], patches: &mut Patches) {
        for field in &self.fields {
            let target = new_offset(moves, field.target);
            let value = match field.base {
                Some(base) => target.wrapping_sub(new_offset(moves, base)),
                None => address + target,
            };
            patches.set_word(field.file_offset, value);
        }
    }

    fn add_symbols(&mut self, file: &LinkedFile<'_>, table: SectionIndex) -> Checked<()> {
        let symbols = file.sections.symbol_table_by_index(LE, file.bytes, table)?;
        for (index, symbol) in symbols.enumerate() {
            let Some(start) = offset_of_symbol(file, symbol, symbols.symbol_section(LE, symbol, index)?) else {
                continue;
            };
            self.others.push(start);
            // Clang exports some names of bundles, and only wrappers use those.
            self.has_other_pointers |= file.sections.section(table)?.sh_type(LE) == elf::SHT_DYNSYM
                && symbol.st_type() != elf::STT_SECTION
                && !symbols.symbol_name(LE, symbol)?.starts_with(b"__hip_fatbin");
            self.fields.push(Field { file_offset: file.offset_of(&symbol.st_value), target: start, base: None });
            let end = start.saturating_add(symbol.st_size(LE));
            self.fields.push(Field { file_offset: file.offset_of(&symbol.st_size), target: end, base: Some(start) });
        }
        Ok(())
    }

    /// Dynamic relocations, or those that `--emit-relocs` has kept.
    fn add_relocations(&mut self, file: &LinkedFile<'_>, table: &Section) -> Checked<()> {
        if !table.sh_flags(LE).contains(elf::SHF_ALLOC) {
            let relocated = file.sections.section(table.info_link(LE));
            // Debug information may lead anywhere.
            if !relocated.is_ok_and(|section| section.sh_flags(LE).contains(elf::SHF_ALLOC)) {
                return Ok(());
            }
        }
        let mut pointers = Vec::new();
        let pointer = |relocation: &Relocation, addend_offset| Pointer {
            place: relocation.r_offset(LE),
            kind: relocation.r_type(LE, false),
            symbol: relocation.symbol(LE, false),
            addend_offset,
        };
        if let Some((relocations, _)) = table.rela(LE, file.bytes)? {
            pointers.extend(relocations.iter().map(|it| pointer(it, file.offset_of(&it.r_addend))));
        }
        if let Some((relocations, _)) = table.rel(LE, file.bytes)? {
            for relocation in relocations {
                if let Some(offset) = file.offset_of_word(relocation.r_offset.get(LE)) {
                    pointers.push(pointer(&Relocation::from(*relocation), offset));
                }
            }
        }
        // A static program has relocations without a table of symbols.
        let symbols = file.sections.symbol_table_by_index(LE, file.bytes, table.link(LE)).unwrap_or_default();
        for pointer in pointers {
            let mut base = None;
            if let Some(index) = pointer.symbol {
                let symbol = symbols.symbol(index)?;
                base = offset_of_symbol(file, symbol, symbols.symbol_section(LE, symbol, index)?);
            }
            self.add_pointer(file, &pointer, base)?;
        }
        Ok(())
    }

    fn add_packed_relocations(&mut self, file: &LinkedFile<'_>, table: &Section) -> Checked<()> {
        let words = table.data_as_array::<elf::Relr64<LittleEndian>, _>(LE, file.bytes)?;
        for place in RelrIterator::<Header>::new(LE, words) {
            if let Some(addend_offset) = file.offset_of_word(place) {
                let pointer = Pointer { place, kind: elf::R_X86_64_RELATIVE, symbol: None, addend_offset };
                self.add_pointer(file, &pointer, None)?;
            }
        }
        Ok(())
    }

    /// `base` is the offset of the relocation's symbol, if that is in the fat binary.
    fn add_pointer(&mut self, file: &LinkedFile<'_>, pointer: &Pointer, base: Option<u64>) -> Checked<()> {
        if file.addresses.contains(&pointer.place) {
            return Err("a relocation applies to .hip_fatbin".into());
        }
        let addend = file.word_at(pointer.addend_offset).unwrap_or(0);
        let target = match (pointer.kind, base) {
            (elf::R_X86_64_RELATIVE, _) => offset_of_address(file, addend),
            (elf::R_X86_64_64, Some(base)) => Some(base.wrapping_add(addend)),
            // It takes the value of the symbol, which is updated.
            (elf::R_X86_64_GLOB_DAT, _) | (_, None) => None,
            (_, Some(_)) => return Err("its code refers to .hip_fatbin directly".into()),
        };
        let Some(target) = target else { return Ok(()) };
        self.fields.push(Field { file_offset: pointer.addend_offset, target, base });

        let Some(place) = file.offset_of_word(pointer.place) else { return Ok(()) };
        // GNU ld stores the address too, and tools that apply no relocations read it there.
        if place != pointer.addend_offset && file.word_at(place) == Some(file.addresses.start.wrapping_add(target)) {
            self.fields.push(Field { file_offset: place, target, base: None });
        }
        if file.bytes[..place as usize].ends_with(file.wrapper_header) {
            self.wrappers.push(Wrapper { file_offset: place - file.wrapper_header.len() as u64, bundle: target });
        } else {
            self.others.push(target);
            self.has_other_pointers = true;
        }
        Ok(())
    }

    fn add_fixed_wrappers(&mut self, file: &LinkedFile<'_>) -> Checked<()> {
        for section in file.other_loaded_sections() {
            if section.sh_flags(LE).contains(elf::SHF_EXECINSTR) {
                continue;
            }
            for start in memmem::find_iter(section.data(LE, file.bytes)?, file.wrapper_header) {
                let file_offset = section.sh_offset(LE) + start as u64;
                let place = file_offset + file.wrapper_header.len() as u64;
                if let Some(target) = file.word_at(place).and_then(|address| offset_of_address(file, address)) {
                    self.wrappers.push(Wrapper { file_offset, bundle: target });
                    self.fields.push(Field { file_offset: place, target, base: None });
                }
            }
        }
        Ok(())
    }
}

/// The end of the fat binary counts as in it, unless another section starts there.
fn offset_of_address(file: &LinkedFile<'_>, address: u64) -> Option<u64> {
    let is_end = address == file.addresses.end && file.other_loaded_sections().all(|it| it.sh_addr(LE) != address);
    if file.addresses.contains(&address) || is_end { Some(address - file.addresses.start) } else { None }
}

fn offset_of_symbol(file: &LinkedFile<'_>, symbol: &Sym64<LittleEndian>, section: Option<SectionIndex>) -> Option<u64> {
    let offset = symbol.st_value(LE).checked_sub(file.addresses.start)?;
    if section == Some(file.index) && offset <= file.contents.len() as u64 { Some(offset) } else { None }
}
