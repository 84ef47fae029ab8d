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

/// Where a part of the old section went.
struct Move {
    old: u64,
    new: u64,
    is_dead: bool,
}

struct Moves(Vec<Move>);

impl Moves {
    /// Whether the byte at `offset` is dead, and what to add to its offset.
    fn of(&self, offset: u64) -> (bool, u64) {
        let part = &self.0[self.0.partition_point(|part| part.old <= offset).saturating_sub(1)];
        (part.is_dead, part.new.wrapping_sub(part.old))
    }
}

impl Editor<'_> {
    /// Moves the `dead` ranges, which ascend and do not overlap, out of `section`, and gives the new section.
    /// The rest closes up if `close_up` is set; otherwise zeros take their place. `bias` says by how much the addend
    /// of a relocation in some section overshoots what it refers to.
    pub fn carve(
        &mut self,
        section: usize,
        dead: &[Range<u64>],
        close_up: bool,
        bias: impl Fn(&[u8], &Relocation) -> i64,
    ) -> usize {
        let (moves, [kept, moved]) = self.divide(section, dead, close_up);
        let new_section = self.sections.len();
        let new_symbol = self.symbols.len();
        self.redirect_relocations(section, &moves, new_symbol, bias);
        for symbol in self.symbols.iter_mut().filter(|symbol| symbol.home == Home::Section(section)) {
            if symbol.kind != elf::STT_SECTION {
                let (is_dead, distance) = moves.of(symbol.value);
                symbol.home = Home::Section(if is_dead { new_section } else { section });
                symbol.value = symbol.value.wrapping_add(distance);
            }
        }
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
        (old.bytes, new.bytes) = (Cow::Owned(kept), Cow::Owned(moved));
        for relocation in relocations {
            let (is_dead, distance) = moves.of(relocation.offset);
            let relocation = Relocation { offset: relocation.offset.wrapping_add(distance), ..relocation };
            if is_dead { &mut new } else { &mut *old }.relocations.push(relocation);
        }
        let table = new.relocated_by.map(|table| self.sections[table].clone());
        new.relocated_by = table.as_ref().map(|_| new_section + 1);
        self.sections.push(new);
        if let Some(mut table) = table {
            table.header.sh_info.set(LE, new_section as u32);
            self.sections.push(table);
        }
        self.sections[new_section..].iter_mut().for_each(|section| section.leave_group());
        new_section
    }

    /// The contents of the section without the dead ranges, and those of the dead ranges.
    fn divide(&self, section: usize, dead: &[Range<u64>], close_up: bool) -> (Moves, [Vec<u8>; 2]) {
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
        (Moves(moves), contents)
    }

    /// Relocations against named symbols follow those. The ones against the section's own symbol are changed here.
    fn redirect_relocations(
        &mut self,
        section: usize,
        moves: &Moves,
        new_symbol: usize,
        bias: impl Fn(&[u8], &Relocation) -> i64,
    ) {
        for source in &mut self.sections {
            for relocation in &mut source.relocations {
                let symbol = &self.symbols[relocation.symbol];
                if symbol.kind == elf::STT_SECTION && symbol.home == Home::Section(section) {
                    let target = relocation.addend.saturating_sub(bias(&source.bytes, relocation));
                    let (is_dead, distance) = moves.of(target.max(0) as u64);
                    relocation.addend = relocation.addend.wrapping_add(distance as i64);
                    if is_dead {
                        relocation.symbol = new_symbol;
                    }
                }
            }
        }
    }
}
