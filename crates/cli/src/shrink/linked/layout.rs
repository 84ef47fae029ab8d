//! Fits a fat binary of another size into a linked file, in which no address may move.
//!
//! The new one starts where the old one did. All that follows moves in the file by whole pages, and what followed it in
//! its segment becomes a segment of its own. So the memory image only gets a gap.
//!
//! One that outgrows its addresses goes above all others, in a new segment at the end of the file.

use std::ops::Range;

use object::elf;
use object::pod::bytes_of_slice;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use offld_bundler::{Pieces, total_size, zeros};

use super::file::{Checked, LinkedFile, Segment};
use super::patches::Patches;
use super::spare_header;
use crate::support::elf::{LE, Section};

const PAGE_SIZE: u64 = 4096;

/// The part of the file after the fat binary, and where it goes.
struct Tail {
    old_offset: u64,
    new_offset: u64,
}

impl Tail {
    /// The new offset of anything else in the file. What is empty may claim to be in the fat binary.
    fn moved(&self, offset: u64) -> u64 {
        match offset.checked_sub(self.old_offset) {
            Some(distance) => self.new_offset + distance,
            None => offset.min(self.new_offset),
        }
    }
}

/// Where a fat binary of this size starts.
pub(super) fn address_for(file: &LinkedFile<'_>, size: u64) -> Checked<u64> {
    let rest = rest_of_segment(file, &file.segments[home_segment(file)?]);
    let later_loads = file.loads().map(|load| load.p_vaddr(LE)).filter(|&address| address >= file.addresses.end);
    let next_page = later_loads.min().map(|address| address / PAGE_SIZE * PAGE_SIZE);
    if rest.or(next_page).is_none_or(|limit| file.addresses.start + size <= limit.max(file.addresses.end)) {
        return Ok(file.addresses.start);
    }
    let top = file.loads().map(|load| load.p_vaddr(LE) + load.p_memsz(LE)).max().unwrap_or(0);
    Ok(top.next_multiple_of(PAGE_SIZE))
}

/// The whole file, with `fat_binary` as the contents of its `.hip_fatbin`, and with `patches`.
pub(super) fn replace_fat_binary<'a>(
    file: &LinkedFile<'a>,
    fat_binary: Pieces<'a>,
    mut patches: Patches,
) -> Checked<Pieces<'a>> {
    let size = total_size(&fat_binary);
    let address = address_for(file, size)?;
    if address != file.addresses.start {
        return append_fat_binary(file, fat_binary, address, patches);
    }
    let home = home_segment(file)?;
    let rest = rest_of_segment(file, &file.segments[home]);
    let tail = place_tail(file, home, rest, size)?;

    let segments = new_segments(file, home, rest, size, &tail)?;
    patches.set(file.header.e_phoff(LE), bytes_of_slice(&segments));
    patches.set(file.header.e_shoff(LE), bytes_of_slice(&new_sections(file, size, &tail)));
    for field in [&file.header.e_phoff, &file.header.e_shoff] {
        patches.set_word(file.offset_of(field), tail.moved(field.get(LE)));
    }
    let padding = zeros(tail.new_offset - file.offsets.start - size);
    patches.apply_around(file.bytes, file.offsets.start..tail.old_offset, fat_binary.into_iter().chain(padding))
}

/// The old fat binary becomes zeros, and nothing else moves in the file.
fn append_fat_binary<'a>(
    file: &LinkedFile<'a>,
    fat_binary: Pieces<'a>,
    address: u64,
    mut patches: Patches,
) -> Checked<Pieces<'a>> {
    let size = total_size(&fat_binary);
    let old_length = file.bytes.len() as u64;
    let offset = old_length.next_multiple_of(PAGE_SIZE);
    let mut segments = file.segments.to_vec();
    let mut segment = segments[home_segment(file)?];
    segment.p_offset.set(LE, offset);
    segment.p_vaddr.set(LE, address);
    segment.p_paddr.set(LE, address);
    segment.p_filesz.set(LE, size);
    segment.p_memsz.set(LE, size);
    segment.p_align.set(LE, PAGE_SIZE);
    let last_load = segments.iter().rposition(|segment| segment.p_type(LE) == elf::PT_LOAD).unwrap_or(0);
    segments.insert(last_load + 1, segment);
    spare_header::remove_one(&mut segments)?;

    let mut sections: Vec<_> = file.sections.iter().copied().collect();
    let section = &mut sections[file.index.0];
    section.sh_addr.set(LE, address);
    section.sh_offset.set(LE, offset);
    section.sh_size.set(LE, size);
    patches.set(file.header.e_phoff(LE), bytes_of_slice(&segments));
    patches.set(file.header.e_shoff(LE), bytes_of_slice(&sections));

    let mut pieces = patches.apply_around(file.bytes, file.offsets.clone(), zeros(file.contents.len() as u64))?;
    pieces.extend(zeros(offset - old_length));
    pieces.extend(fat_binary);
    Ok(pieces)
}

fn file_range(segment: &Segment) -> Range<u64> {
    segment.p_offset(LE)..segment.p_offset(LE) + segment.p_filesz(LE)
}

fn overlap(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}

/// The index of the `PT_LOAD` that holds the fat binary. No other header may describe any of that.
fn home_segment(file: &LinkedFile<'_>) -> Checked<usize> {
    for (index, section) in file.sections.enumerate() {
        let (offset, size) = section.file_range(LE).unwrap_or_default();
        if index != file.index && overlap(&(offset..offset + size), &file.offsets) {
            return Err("another section overlaps .hip_fatbin".into());
        }
    }
    let mut holders = file.segments.iter().enumerate().filter(|(_, it)| overlap(&file_range(it), &file.offsets));
    if let (Some((index, home)), None) = (holders.next(), holders.next())
        && home.p_type(LE) == elf::PT_LOAD
        && home.p_offset(LE) <= file.offsets.start
        && file.offsets.end <= file_range(home).end
        && home.p_filesz(LE) <= home.p_memsz(LE)
        && home.p_vaddr(LE) + (file.offsets.start - home.p_offset(LE)) == file.addresses.start
    {
        return Ok(index);
    }
    Err(".hip_fatbin does not lie in exactly one loaded segment".into())
}

/// The address of the first section that follows the fat binary in its segment.
fn rest_of_segment(file: &LinkedFile<'_>, home: &Segment) -> Option<u64> {
    let after = file.addresses.end..home.p_vaddr(LE) + home.p_memsz(LE);
    file.other_loaded_sections().map(|section| section.sh_addr(LE)).filter(|address| after.contains(address)).min()
}

/// The tail moves as far forward as it can, by a multiple of every alignment in it.
fn place_tail(file: &LinkedFile<'_>, home: usize, rest: Option<u64>, size: u64) -> Checked<Tail> {
    let old_offset = match rest {
        Some(address) => (file.offsets.start + (address - file.addresses.start)).min(file.bytes.len() as u64),
        None => file.offsets.end,
    };
    let mut alignment = align_of::<u64>() as u64;
    for (index, segment) in file.segments.iter().enumerate() {
        let is_in_tail = segment.p_offset(LE) >= file.offsets.end || (index == home && rest.is_some());
        if is_in_tail && segment.p_type(LE) == elf::PT_LOAD {
            alignment = alignment.max(segment.p_align(LE)).max(PAGE_SIZE);
        }
    }
    for section in file.sections.iter().filter(|section| section.sh_offset(LE) >= file.offsets.end) {
        alignment = alignment.max(section.sh_addralign(LE).min(PAGE_SIZE));
    }
    let end = file.offsets.start + size;
    if !alignment.is_power_of_two() || (end > old_offset && alignment > 1 << 30) {
        return Err(format!("it asks for an alignment of {alignment}").into());
    }
    let new_offset = end + old_offset.wrapping_sub(end) % alignment;

    let is_program = file.segments.iter().any(|segment| segment.p_type(LE) == elf::PT_INTERP);
    if is_program && file.header.e_phoff(LE) >= old_offset && new_offset != old_offset {
        return Err("its program headers follow .hip_fatbin, and Linux before 5.18 needs them at that offset".into());
    }
    Ok(Tail { old_offset, new_offset })
}

/// As many program headers as before.
fn new_segments(
    file: &LinkedFile<'_>,
    home: usize,
    rest: Option<u64>,
    size: u64,
    tail: &Tail,
) -> Checked<Vec<Segment>> {
    let mut segments = file.segments.to_vec();
    if rest.is_some() && tail.new_offset == tail.old_offset {
        return Ok(segments);
    }
    for segment in &mut segments {
        segment.p_offset.set(LE, tail.moved(segment.p_offset(LE)));
    }
    let old_home = file.segments[home];
    let head_size = file.addresses.start + size - old_home.p_vaddr(LE);
    segments[home].p_filesz.set(LE, head_size);
    segments[home].p_memsz.set(LE, head_size);
    let Some(address) = rest else { return Ok(segments) };

    let distance = address - old_home.p_vaddr(LE);
    let mut second = old_home;
    second.p_offset.set(LE, tail.moved(old_home.p_offset(LE) + distance));
    second.p_vaddr.set(LE, address);
    second.p_paddr.set(LE, old_home.p_paddr(LE).wrapping_add(distance));
    second.p_filesz.set(LE, old_home.p_filesz(LE).saturating_sub(distance));
    second.p_memsz.set(LE, old_home.p_memsz(LE) - distance);
    segments.insert(home + 1, second);
    spare_header::remove_one(&mut segments)?;
    Ok(segments)
}

fn new_sections(file: &LinkedFile<'_>, size: u64, tail: &Tail) -> Vec<Section> {
    let mut sections: Vec<_> = file.sections.iter().copied().collect();
    for section in &mut sections {
        section.sh_offset.set(LE, tail.moved(section.sh_offset(LE)));
    }
    sections[file.index.0].sh_size.set(LE, size);
    sections
}
