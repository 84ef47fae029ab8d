//! Frees one program header, for a new segment.
//!
//! The table cannot grow, since a section follows it. Nor can it move: GNU `strip` would then break the file.

use object::elf;
use object::read::elf::ProgramHeader;

use super::file::{Checked, Segment};
use crate::support::elf::LE;

/// Takes out the header that is missed least.
pub(super) fn remove_one(segments: &mut Vec<Segment>) -> Checked<()> {
    let spare = position(segments, elf::PT_NULL)
        .or_else(|| second_header_of_properties(segments))
        .or_else(|| table_header_of_library(segments));
    if let Some(index) = spare {
        segments.remove(index);
        return Ok(());
    }
    if merge_neighbours(segments, |first, second| is_note(first) && is_note(second) && follows(first, second)) {
        return Ok(());
    }
    // The notes stay, and tools that read the file find them by their sections.
    if let Some(index) = segments.iter().rposition(is_note) {
        segments.remove(index);
        return Ok(());
    }
    // This gives the layout of `-z noseparate-code`.
    if merge_neighbours(segments, are_headers_and_code) {
        return Ok(());
    }
    Err("it has no program header to spare; link it with --build-id".into())
}

fn position(segments: &[Segment], kind: elf::ProgramType) -> Option<usize> {
    segments.iter().position(|segment| segment.p_type(LE) == kind)
}

fn is_note(segment: &Segment) -> bool {
    segment.p_type(LE) == elf::PT_NOTE
}

/// A `PT_NOTE` for just the bytes that `PT_GNU_PROPERTY` describes.
fn second_header_of_properties(segments: &[Segment]) -> Option<usize> {
    let properties = &segments[position(segments, elf::PT_GNU_PROPERTY)?];
    segments.iter().position(|segment| is_note(segment) && segment.file_range(LE) == properties.file_range(LE))
}

/// Only a program needs `PT_PHDR`. GNU ld gives a library none.
fn table_header_of_library(segments: &[Segment]) -> Option<usize> {
    if position(segments, elf::PT_INTERP).is_some() || position(segments, elf::PT_DYNAMIC).is_none() {
        return None;
    }
    position(segments, elf::PT_PHDR)
}

fn follows(first: &Segment, second: &Segment) -> bool {
    first.p_align(LE) == second.p_align(LE)
        && first.p_offset(LE) + first.p_filesz(LE) == second.p_offset(LE)
        && first.p_vaddr(LE) + first.p_filesz(LE) == second.p_vaddr(LE)
}

fn are_headers_and_code(first: &Segment, second: &Segment) -> bool {
    let is_fixed_load = |it: &Segment| it.p_type(LE) == elf::PT_LOAD && !it.p_flags(LE).contains(elf::PF_W);
    is_fixed_load(first)
        && is_fixed_load(second)
        && first.p_offset(LE) == 0
        && first.p_filesz(LE) == first.p_memsz(LE)
        && first.p_vaddr(LE) + second.p_offset(LE) == second.p_vaddr(LE)
}

/// Makes one header of the first two neighbours that `can_merge`.
fn merge_neighbours(segments: &mut Vec<Segment>, can_merge: impl Fn(&Segment, &Segment) -> bool) -> bool {
    let Some(index) = segments.windows(2).position(|pair| can_merge(&pair[0], &pair[1])) else { return false };
    let second = segments.remove(index + 1);
    let first = &mut segments[index];
    let distance = second.p_offset(LE) - first.p_offset(LE);
    first.p_filesz.set(LE, distance + second.p_filesz(LE));
    first.p_memsz.set(LE, distance + second.p_memsz(LE));
    first.p_flags.set(LE, first.p_flags(LE) | second.p_flags(LE));
    true
}
