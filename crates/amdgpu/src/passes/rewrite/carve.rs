//! Moves dead parts of a section into a section of their own, which garbage collection then removes.
//!
//! Nothing is deleted here. Whatever still refers to a moved part keeps it alive, so a part that was wrongly
//! taken for dead costs space and not correctness.

use std::collections::{BTreeMap, HashSet};

use object::read::elf::SectionHeader;
use object::{LittleEndian as LE, elf};
use offld_linker::objects::{ElfEditor, ElfResult, Symbol, SymbolSection};

use crate::code_object::object::Section;
use crate::code_object::program::{ObjectId, Program};
use crate::passes::liveness::DeadParts;

/// The most that code or a descriptor needs.
const LARGEST_ALIGNMENT: u64 = 256;

/// Where a part of the old section went.
struct MovedPart {
    old_offset: u64,
    new_offset: u64,
    is_dead: bool,
}

impl MovedPart {
    /// What to add to an offset in the part.
    fn distance(&self) -> u64 {
        self.new_offset.wrapping_sub(self.old_offset)
    }
}

/// The contents of a section, divided in two.
#[derive(Default)]
struct DividedContents {
    live: Vec<u8>,
    dead: Vec<u8>,
    parts: Vec<MovedPart>,
}

/// What became of one section.
struct CarvedSection {
    /// By old offset.
    parts: Vec<MovedPart>,
    /// The section that holds its dead parts, and that section's symbol.
    dead_section: usize,
    dead_symbol: usize,
    /// The section that holds the relocations of the dead parts.
    dead_relocation_table: Option<usize>,
}

impl CarvedSection {
    fn part_at(&self, offset: u64) -> &MovedPart {
        &self.parts[self.parts.partition_point(|part| part.old_offset <= offset).saturating_sub(1)]
    }
}

/// The sections of one object that were carved, by index.
pub(super) struct Carving(BTreeMap<usize, CarvedSection>);

/// Moves the dead parts of an object to new sections. Symbols and relocations follow.
pub(super) fn carve(
    program: &Program<'_>,
    object: ObjectId,
    editor: &mut ElfEditor<'_, '_>,
    dead_parts: &[DeadParts],
) -> ElfResult<Carving> {
    let mut carving = Carving(BTreeMap::new());
    for dead in dead_parts {
        carving.0.insert(dead.section, split_section(&program[object].sections, editor, dead)?);
    }
    carving.redirect_relocations(program, object, editor)?;
    carving.move_relocations(&program[object].sections, editor)?;
    carving.move_symbols(editor)?;
    Ok(carving)
}

/// Divides the contents, and adds a section for the dead parts, its symbol and its relocation section.
fn split_section(
    sections: &[Section<'_>],
    editor: &mut ElfEditor<'_, '_>,
    dead: &DeadParts,
) -> ElfResult<CarvedSection> {
    let section = &sections[dead.section];
    let alignment = section.header.sh_addralign(LE).clamp(1, LARGEST_ALIGNMENT).next_power_of_two();
    let divided = divide(editor.contents_mut(dead.section)?, dead, alignment);
    editor.set_contents(dead.section, divided.live);

    let dead_section = editor.add_section(Some(section.header));
    editor.set_contents(dead_section, divided.dead);
    editor.leave_group(dead_section);
    let dead_symbol =
        editor.add_symbol(Symbol::new(elf::STB_LOCAL, elf::STT_SECTION, SymbolSection::Index(dead_section)))?;

    let mut dead_relocation_table = None;
    if let Some(table) = section.relocation_table {
        let index = editor.add_section(Some(sections[table].header));
        editor.header_mut(index).sh_info.set(LE, dead_section as u32);
        editor.leave_group(index);
        dead_relocation_table = Some(index);
    }
    Ok(CarvedSection { parts: divided.parts, dead_section, dead_symbol, dead_relocation_table })
}

fn divide(contents: &[u8], dead: &DeadParts, alignment: u64) -> DividedContents {
    let mut divided = DividedContents::default();
    let mut add_part = |start: u64, end: u64, is_dead: bool| {
        let output = if is_dead { &mut divided.dead } else { &mut divided.live };
        let mut new_offset = start;
        if is_dead || dead.can_close_up {
            // A part keeps its offset within the alignment, for the kernels in it.
            let length = output.len() as u64;
            new_offset = length + start.wrapping_sub(length) % alignment;
        }
        output.resize(new_offset as usize, 0);
        output.extend_from_slice(&contents[start as usize..end as usize]);
        divided.parts.push(MovedPart { old_offset: start, new_offset, is_dead });
    };
    let mut done = 0;
    for range in &dead.ranges {
        if done < range.start {
            add_part(done, range.start, false);
        }
        add_part(range.start, range.end, true);
        done = range.end;
    }
    if done < contents.len() as u64 {
        add_part(done, contents.len() as u64, false);
    }
    divided
}

impl Carving {
    /// What became of the section that a symbol is in.
    fn section_of(&self, symbol: &Symbol<'_>) -> Option<&CarvedSection> {
        self.0.get(&symbol.section.index()?)
    }

    /// Relocations against named symbols follow those. The ones against a section's own symbol are changed here.
    fn redirect_relocations(
        &self,
        program: &Program<'_>,
        object: ObjectId,
        editor: &mut ElfEditor<'_, '_>,
    ) -> ElfResult<()> {
        for source in &program[object].sections {
            let Some(table) = source.relocation_table else { continue };
            for relocation in editor.relocations_mut(table)? {
                let symbol = &program[object].symbols[relocation.symbol];
                if symbol.kind != elf::STT_SECTION {
                    continue;
                }
                let Some(carved) = self.section_of(symbol) else { continue };
                let target = relocation.addend.saturating_sub(program.bias(source.bytes, relocation));
                let part = carved.part_at(target.max(0) as u64);
                relocation.addend = relocation.addend.wrapping_add(part.distance() as i64);
                if part.is_dead {
                    relocation.symbol = carved.dead_symbol;
                }
            }
        }
        Ok(())
    }

    /// Each relocation of a carved section goes with the part that it applies to.
    fn move_relocations(&self, sections: &[Section<'_>], editor: &mut ElfEditor<'_, '_>) -> ElfResult<()> {
        for (&section, carved) in &self.0 {
            let Some(live_table) = sections[section].relocation_table else { continue };
            let Some(dead_table) = carved.dead_relocation_table else { continue };
            for mut relocation in std::mem::take(editor.relocations_mut(live_table)?) {
                let part = carved.part_at(relocation.offset);
                relocation.offset = relocation.offset.wrapping_add(part.distance());
                let table = if part.is_dead { dead_table } else { live_table };
                editor.relocations_mut(table)?.push(relocation);
            }
        }
        Ok(())
    }

    fn move_symbols(&self, editor: &mut ElfEditor<'_, '_>) -> ElfResult<()> {
        for symbol in editor.symbols_mut()?.iter_mut().filter(|symbol| symbol.kind != elf::STT_SECTION) {
            let Some(carved) = self.section_of(symbol) else { continue };
            let part = carved.part_at(symbol.value);
            symbol.value = symbol.value.wrapping_add(part.distance());
            if part.is_dead {
                symbol.section = SymbolSection::Index(carved.dead_section);
            }
        }
        Ok(())
    }

    /// Empties the new sections. Their global symbols become references to the definitions that other objects have.
    pub fn discard_dead_parts(&self, editor: &mut ElfEditor<'_, '_>) -> ElfResult<()> {
        let mut dead_sections = HashSet::new();
        for carved in self.0.values() {
            dead_sections.insert(carved.dead_section);
            editor.set_contents(carved.dead_section, Vec::new());
            if let Some(table) = carved.dead_relocation_table {
                editor.relocations_mut(table)?.clear();
            }
        }
        for symbol in editor.symbols_mut()? {
            if symbol.section.index().is_some_and(|section| dead_sections.contains(&section)) {
                symbol.value = 0;
                symbol.size = 0;
                if !symbol.is_local() {
                    symbol.section = SymbolSection::Undefined;
                }
            }
        }
        Ok(())
    }
}
