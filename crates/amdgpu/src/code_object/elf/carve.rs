//! Moves dead parts of a section into a section of their own, which garbage collection then removes.
//!
//! Nothing is deleted here. Whatever still refers to a moved part keeps it alive, so a part that was wrongly
//! taken for dead costs space and not correctness.

use std::borrow::Cow;
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::SectionHeader;

use super::{Editor, Home, Relocation, Symbol};

/// The most that code or a descriptor needs.
const LARGEST_ALIGNMENT: u64 = 256;

/// What to move out of one section.
pub(crate) struct DeadParts {
    pub section: usize,
    /// They ascend and do not overlap.
    pub ranges: Vec<Range<u64>>,
    /// Whether all that refers to the rest of the section is understood, so that it can close up. If not, zeros take
    /// the place of what is moved.
    pub can_close_up: bool,
}

/// Where a part of the old section went.
struct Move {
    old: u64,
    new: u64,
    is_dead: bool,
}

impl Move {
    /// What to add to an offset in the part.
    fn distance(&self) -> u64 {
        self.new.wrapping_sub(self.old)
    }
}

/// The move of the part that holds `offset`.
fn move_of(moves: &[Move], offset: u64) -> &Move {
    &moves[moves.partition_point(|part| part.old <= offset).saturating_sub(1)]
}

/// What became of one section.
struct Carving {
    moves: Vec<Move>,
    /// The section that holds its dead parts, and that section's symbol.
    new_section: usize,
    new_symbol: usize,
}

impl Editor<'_> {
    /// Moves the parts to new sections, and gives the indices of those and of their relocations. `bias` says by how
    /// much the addend of a relocation in some section overshoots what it refers to.
    pub fn carve(&mut self, parts: &[DeadParts], bias: impl Fn(&[u8], &Relocation) -> i64) -> Range<usize> {
        let first_new = self.sections.len();
        let mut carvings: Vec<Option<Carving>> = self.sections.iter().map(|_| None).collect();
        let mut contents = Vec::new();
        let mut new_section = first_new;
        for (index, parts) in parts.iter().enumerate() {
            let (moves, divided) = self.divide(parts.section, &parts.ranges, parts.can_close_up);
            carvings[parts.section] = Some(Carving { moves, new_section, new_symbol: self.symbols.len() + index });
            contents.push(divided);
            new_section += 1 + usize::from(self.sections[parts.section].relocated_by.is_some());
        }
        // The bias is read from the code, so this comes before any of it moves.
        self.redirect_relocations(&carvings, bias);
        self.move_symbols(&carvings);
        for (parts, contents) in parts.iter().zip(contents) {
            if let Some(carving) = &carvings[parts.section] {
                self.split_section(parts.section, carving, contents);
            }
        }
        first_new..self.sections.len()
    }

    fn move_symbols(&mut self, carvings: &[Option<Carving>]) {
        for symbol in self.symbols.iter_mut().filter(|symbol| symbol.kind != elf::STT_SECTION) {
            let Some(carving) = carving_of(carvings, symbol) else { continue };
            let part = move_of(&carving.moves, symbol.value);
            symbol.value = symbol.value.wrapping_add(part.distance());
            if part.is_dead {
                symbol.home = Home::Section(carving.new_section);
            }
        }
    }

    /// Adds the section for the dead parts, its symbol and its relocations.
    fn split_section(&mut self, section: usize, carving: &Carving, [kept, moved]: [Vec<u8>; 2]) {
        let new_section = carving.new_section;
        self.symbols.push(Symbol {
            name: b"",
            name_offset: 0,
            kind: elf::STT_SECTION,
            binding: elf::STB_LOCAL,
            other: 0,
            home: Home::Section(new_section),
            value: 0,
            size: 0,
        });

        let old = &mut self.sections[section];
        let relocations = std::mem::take(&mut old.relocations);
        old.bytes = Cow::Borrowed(&[]);
        let mut new = old.clone();
        old.bytes = Cow::Owned(kept);
        new.bytes = Cow::Owned(moved);
        for mut relocation in relocations {
            let part = move_of(&carving.moves, relocation.offset);
            relocation.offset = relocation.offset.wrapping_add(part.distance());
            let owner = if part.is_dead { &mut new } else { &mut *old };
            owner.relocations.push(relocation);
        }
        let table = new.relocated_by.map(|table| self.sections[table].clone());
        new.relocated_by = table.as_ref().map(|_| new_section + 1);
        self.sections.push(new);
        if let Some(mut table) = table {
            table.header.sh_info.set(LE, new_section as u32);
            self.sections.push(table);
        }
        for section in &mut self.sections[new_section..] {
            section.leave_group();
        }
    }

    /// The contents of the section without the dead ranges, and those of the dead ranges.
    fn divide(&self, section: usize, dead: &[Range<u64>], close_up: bool) -> (Vec<Move>, [Vec<u8>; 2]) {
        let section = &self.sections[section];
        let alignment = section.header.sh_addralign(LE).clamp(1, LARGEST_ALIGNMENT).next_power_of_two();
        let mut contents = [Vec::new(), Vec::new()];
        let mut moves = Vec::new();
        let mut place = |range: Range<u64>, is_dead: bool| {
            let output = &mut contents[usize::from(is_dead)];
            let length = output.len() as u64;
            // A part that stays keeps its offset within the alignment, for the kernels in it.
            let new = match (is_dead, close_up) {
                (false, false) => range.start,
                _ => length + range.start.wrapping_sub(length) % alignment,
            };
            output.resize(new as usize, 0);
            output.extend_from_slice(&section.bytes[range.start as usize..range.end as usize]);
            moves.push(Move { old: range.start, new, is_dead });
        };
        let mut done = 0;
        for range in dead {
            if done < range.start {
                place(done..range.start, false);
            }
            place(range.clone(), true);
            done = range.end;
        }
        if done < section.bytes.len() as u64 {
            place(done..section.bytes.len() as u64, false);
        }
        (moves, contents)
    }

    /// Relocations against named symbols follow those. The ones against a section's own symbol are changed here.
    fn redirect_relocations(&mut self, carvings: &[Option<Carving>], bias: impl Fn(&[u8], &Relocation) -> i64) {
        for source in &mut self.sections {
            for relocation in &mut source.relocations {
                let symbol = &self.symbols[relocation.symbol];
                if symbol.kind != elf::STT_SECTION {
                    continue;
                }
                let Some(carving) = carving_of(carvings, symbol) else { continue };
                let target = relocation.addend.saturating_sub(bias(&source.bytes, relocation));
                let part = move_of(&carving.moves, target.max(0) as u64);
                relocation.addend = relocation.addend.wrapping_add(part.distance() as i64);
                if part.is_dead {
                    relocation.symbol = carving.new_symbol;
                }
            }
        }
    }
}

/// What became of the section that a symbol is in.
fn carving_of<'c>(carvings: &'c [Option<Carving>], symbol: &Symbol<'_>) -> Option<&'c Carving> {
    let Home::Section(section) = symbol.home else { return None };
    carvings[section].as_ref()
}
