//! Produces any part of an output section, provided that it starts and ends where the section may be cut.

use std::fs::File;
use std::ops::Range;

use hashbrown::HashMap;

use super::outcome::{FillOutcome, WriteError};
use super::payload;
use super::relocate::{apply_to_allocated, apply_to_unallocated, write_tombstones};
use super::sharing::SharedRanges;
use super::synthetic::{relocatable, sets_every_byte, write_synthetic};
use crate::base::elf::{self, HeaderFields, copy_overlap};
use crate::base::ids::{FileId, OutputSectionId, SectionId};
use crate::base::prefetch;
use crate::layout::Image;
use crate::output_sections::{MemberSource, SectionLink, SectionMember};
use crate::sections::{Payload, SectionRole};

/// How many members ahead their bytes are fetched from memory.
const AHEAD: usize = 4;

pub(crate) struct SectionContents<'w, 'i, 'a> {
    pub image: &'w Image<'i, 'a>,
    payloads: HashMap<SectionId, &'w Payload<'w>>,
    /// The sections that were made whole after layout, and whose members no longer count.
    finished: &'w HashMap<OutputSectionId, Vec<u8>>,
}

impl<'w, 'i, 'a> SectionContents<'w, 'i, 'a> {
    pub fn new(
        image: &'w Image<'i, 'a>,
        payloads: &'w [Payload<'w>],
        finished: &'w HashMap<OutputSectionId, Vec<u8>>,
    ) -> Self {
        Self { image, payloads: payloads.iter().map(|payload| (payload.id.0, payload)).collect(), finished }
    }

    /// The members that overlap a range of a section.
    pub(super) fn members_in(&self, id: OutputSectionId, range: Range<u64>) -> impl Iterator<Item = &SectionMember> {
        let runs = if self.finished.contains_key(&id) { None } else { Some(self.image.outputs.list[id].runs()) };
        let runs =
            runs.into_iter().flatten().filter(move |run| run.last().is_some_and(|last| last.end() > range.start));
        let from_start = runs.flat_map(move |run| &run[run.partition_point(|member| member.end() <= range.start)..]);
        from_start.take_while(move |member| member.offset < range.end).filter(|member| member.size > 0)
    }

    /// The first offset, from `offset` on, at which a section may be cut.
    pub(super) fn next_cut(&self, id: OutputSectionId, offset: u64) -> u64 {
        match self.members_in(id, offset..offset + 1).next() {
            Some(member) if member.offset < offset && !self.is_divisible(member) => member.end(),
            _ => offset,
        }
    }

    fn is_divisible(&self, member: &SectionMember) -> bool {
        match member.source {
            MemberSource::Pool(_) | MemberSource::Payload(_) => true,
            MemberSource::Section(section) => self.is_verbatim(section),
            _ => false,
        }
    }

    /// Whether the output holds a section's bytes as they are in its file.
    #[inline]
    fn is_verbatim(&self, section: SectionId) -> bool {
        let plan = self.image.plan;
        let object = &self.image.plan.link.files[section.file].object;
        !plan.link.header(section).has(elf::SHF_COMPRESSED)
            && ((plan.link.options.is_relocatable() && plan.link.header(section).has(elf::SHF_ALLOC))
                || plan.sections.of_file[section.file].relocations(object, section.index as usize).is_empty())
    }

    /// Fills `buffer`, whatever it held, with the section's bytes from `start` on.
    pub fn fill(&self, id: OutputSectionId, start: u64, buffer: &mut [u8], outcome: &mut FillOutcome) {
        if let Some(bytes) = self.finished.get(&id) {
            return copy_overlap(buffer, start, bytes, 0);
        }
        let filler = self.image.layout.extents[id].filler;
        let end = start + buffer.len() as u64;
        let mut filled = 0;
        // A script's pattern starts afresh in each gap. Instructions that fill keep to their own boundaries.
        let restarts = self.image.outputs.list[id].description.is_some_and(|description| description.fill.is_some());
        let into_first_gap = if restarts { start - self.end_of_members_before(id, start) } else { start };
        let phase_at = |filled: usize| if restarts && filled > 0 { 0 } else { into_first_gap + filled as u64 };
        let members: Vec<&SectionMember> = self.members_in(id, start..end).collect();
        let address = self.image.layout.extents[id].address;
        let mut prefetched = FileId::INTERNAL;
        for (index, member) in members.iter().enumerate() {
            self.prefetch(&members[index..], &mut prefetched);
            let from = member.offset.saturating_sub(start) as usize;
            pad(&mut buffer[filled..], from - filled, filler, phase_at(filled));
            filled = (member.end().min(end) - start) as usize;
            let skipped = start.saturating_sub(member.offset);
            let part = &mut buffer[from..filled];
            if let Some((section, contents)) = self.plain_contents(member) {
                part.copy_from_slice(&contents[skipped as usize..][..part.len()]);
                let scanner = self.image.plan.scanner().in_file(section.file);
                let address = address.wrapping_add(member.offset);
                apply_to_allocated(self.image, &scanner, section.index, address, part, outcome);
            } else {
                self.fill_member(id, member, skipped, part, outcome);
            }
        }
        let rest = buffer.len() - filled;
        pad(&mut buffer[filled..], rest, filler, phase_at(filled));
    }

    #[inline]
    fn plain_contents(&self, member: &SectionMember) -> Option<(SectionId, &'a [u8])> {
        let MemberSource::Section(section) = member.source else { return None };
        let object = &self.image.plan.link.files[section.file].object;
        Some((section, object.records_at(member.plain_contents?.get(), member.size as usize)))
    }

    /// Starts to load what the coming members need. `prefetched` is the last file whose symbols' values were loaded.
    #[inline]
    fn prefetch(&self, coming: &[&SectionMember], prefetched: &mut FileId) {
        let plan = self.image.plan;
        if let Some(SectionMember { source: MemberSource::Section(section), .. }) = coming.get(2 * AHEAD) {
            prefetch::value(&plan.sections[*section]);
        }
        let Some((section, contents)) = coming.get(AHEAD).and_then(|member| self.plain_contents(member)) else {
            return;
        };
        prefetch::start_of(contents, 6);
        plan.scanner().prefetch_relocations(section);
        // Code names most of the symbols of its file, unless sorting has taken it from the rest of that.
        let is_in_file = |member: &&SectionMember| matches!(member.source, MemberSource::Section(other) if other.file == section.file);
        if section.file != *prefetched
            && coming.get(2 * AHEAD).is_some_and(is_in_file)
            && plan.sections[section].role.contains(SectionRole::CODE)
        {
            *prefetched = section.file;
            prefetch::all(self.image.plain_values(section.file));
        }
    }

    /// A range of a section as a slice of an input, if it is within one member that needs no change.
    pub(super) fn verbatim(&self, id: OutputSectionId, range: Range<u64>) -> Option<&'a [u8]> {
        let member = self.members_in(id, range.clone()).next()?;
        let MemberSource::Section(section) = member.source else { return None };
        let link = self.image.plan.link;
        if !self.is_verbatim(section) || self.image.plan.sections[section].role.contains(SectionRole::REVERSED) {
            return None;
        }
        let start = range.start.checked_sub(member.offset)? as usize;
        let contents = link.files[section.file].object.raw_contents(link.header(section));
        contents.get(start..start + (range.end - range.start) as usize)
    }

    fn end_of_members_before(&self, id: OutputSectionId, offset: u64) -> u64 {
        let last_end = |run: &[SectionMember]| {
            let before = &run[..run.partition_point(|member| member.end() <= offset)];
            before.iter().rfind(|member| member.size > 0).map(SectionMember::end)
        };
        self.image.outputs.list[id].runs().rev().find_map(last_end).unwrap_or(0)
    }

    #[inline(never)]
    fn fill_member(
        &self,
        id: OutputSectionId,
        member: &SectionMember,
        skipped: u64,
        buffer: &mut [u8],
        outcome: &mut FillOutcome,
    ) {
        let image = self.image;
        let plan = self.image.plan;
        let sets_every_byte = match member.source {
            MemberSource::Section(_) | MemberSource::Payload(_) => true,
            MemberSource::Pool(pool) => plan.merged.pools[pool as usize].alignment == 1,
            MemberSource::Synthetic(synthetic, part) => sets_every_byte(synthetic, part),
            _ => false,
        };
        if !sets_every_byte {
            buffer.fill(0);
        }
        match member.source {
            MemberSource::Section(section) => self.fill_section(section, skipped, buffer, outcome),
            MemberSource::Payload(section) => {
                payload::fill(plan.link, section, self.payloads.get(&section).copied(), skipped, buffer, outcome)
            }
            MemberSource::Pool(pool) => plan.merged.write(pool as usize, skipped as usize, buffer),
            MemberSource::Synthetic(synthetic, part) => {
                write_synthetic(image, synthetic, part as usize, buffer, outcome)
            }
            MemberSource::Commons(_) => {}
            MemberSource::Data(index) => {
                buffer.copy_from_slice(&image.layout.data[index as usize].to_le_bytes()[..buffer.len()])
            }
            MemberSource::RelocationsOf(section) => relocatable::write_relocations(image, section, buffer),
            MemberSource::Group => {
                if let SectionLink::Group(group, members) = &image.outputs.list[id].relation {
                    relocatable::write_group(image, *group, members, buffer);
                }
            }
        }
    }

    #[inline]
    fn fill_section(&self, section: SectionId, skipped: u64, buffer: &mut [u8], outcome: &mut FillOutcome) {
        let plan = self.image.plan;
        let role = self.image.plan.sections[section].role;
        let scanner = plan.scanner().in_file(section.file);
        let header = plan.link.header(section);
        if role.contains(SectionRole::REVERSED) || header.kind() == elf::SHT_NOBITS {
            buffer.fill(0);
        } else if !header.has(elf::SHF_COMPRESSED) {
            buffer.copy_from_slice(&scanner.object.raw_contents(header)[skipped as usize..][..buffer.len()]);
        } else if let Err(cause) = scanner.object.copy_contents(header, buffer) {
            return outcome.fail(WriteError::Other(cause.message(&plan.link.files[section.file].input)));
        }
        if plan.link.options.is_relocatable() {
            if !role.contains(SectionRole::ALLOCATED) {
                write_tombstones(self.image, &scanner, section.index, buffer);
            }
            return;
        }
        if role.contains(SectionRole::ALLOCATED) {
            let address = self.image.layout.section(section);
            apply_to_allocated(self.image, &scanner, section.index, address, buffer, outcome);
        } else {
            apply_to_unallocated(self.image, &scanner, section.index, buffer, outcome);
        }
    }

    /// Shares with the inputs what it can of the payloads in a section.
    pub(super) fn share_payloads(&self, id: OutputSectionId, output: &File, shared: &mut SharedRanges) {
        let extent = &self.image.layout.extents[id];
        for member in self.members_in(id, 0..extent.size) {
            let MemberSource::Payload(section) = member.source else { continue };
            let start = extent.offset + member.offset;
            for part in payload::parts_on_disk(self.image.plan.link, section, self.payloads.get(&section).copied()) {
                shared.try_add(
                    output,
                    start + part.range.start..start + part.range.end,
                    &part.file,
                    part.offset_in_file,
                );
            }
        }
    }
}

/// Fills the first `size` bytes of `rest`, and may spoil some after them.
#[inline(always)]
fn pad(rest: &mut [u8], size: usize, filler: [u8; 4], offset: u64) {
    if filler != [filler[0]; 4] {
        for (byte, offset) in rest[..size].iter_mut().zip(offset..) {
            *byte = filler[offset as usize % 4];
        }
    } else if let Some(short) = rest.first_chunk_mut::<16>().filter(|_| size <= 16) {
        // One store of a fixed size is much cheaper than a call.
        *short = [filler[0]; 16];
    } else {
        rest[..size].fill(filler[0]);
    }
}
