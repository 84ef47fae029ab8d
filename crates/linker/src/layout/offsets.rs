//! File offsets. The file holds the headers, the loaded sections with the tail last, the others, and the section
//! headers. `dwz` refuses a file in which anything that is loaded follows the debug sections.

use hashbrown::HashMap;

use super::placement::{FILE_HEADER_SIZE, Layout, SectionExtent, image_base, page_size};
use super::segments::Segment;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, SectionHeader, align_up, show};
use crate::base::ids::OutputSectionId;
use crate::options::Separation;
use crate::output_sections::{OutputSection, OutputSections};
use crate::plan::Plan;

/// No file system that we know of holds more.
const LARGEST_FILE: u64 = 1 << 44;

/// The unit in which x86-64 gives rights to memory.
const MEMORY_PAGE: u64 = 4096;

/// The offsets or addresses that a section covers.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SectionSpan {
    start: u64,
    end: u64,
    id: OutputSectionId,
}

impl Layout {
    /// Puts the headers below the lowest section. False if a script leaves no room for them in its page.
    pub(super) fn place_headers(&mut self, plan: &Plan<'_>, outputs: &OutputSections<'_>) -> bool {
        let options = plan.link.options;
        self.base = image_base(plan);
        let Some(lowest) = outputs.allocated().map(|id| self.extents[id].address).min() else { return true };
        if !options.script.has_sections && lowest >= self.base.saturating_add(self.headers_size()) {
            return true;
        }
        let page = page_size(options);
        let is_asked = options.script.segments.iter().any(|description| description.has_headers);
        let room = if options.script.has_sections && !is_asked { lowest % page } else { lowest };
        let fits = room >= self.headers_size();
        self.base = if fits { (lowest - self.headers_size()) & !(page - 1) } else { lowest };
        fits
    }

    pub fn assign_offsets(
        &mut self,
        plan: &Plan<'_>,
        outputs: &OutputSections<'_>,
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let options = plan.link.options;
        if options.is_raw_binary() {
            self.assign_raw_offsets(outputs);
        } else {
            self.assign_elf_offsets(plan, outputs)?;
        }
        if self.file_size > LARGEST_FILE {
            return Err(Diagnostics::error(format!("output file too large: {} bytes", self.file_size)));
        }
        let stored = outputs.in_order().filter(|&id| outputs.list[id].occupies_file());
        self.check_overlap(outputs, "file", |extent| extent.offset, stored)?;
        if options.checks.allow_overlap || options.is_relocatable() {
            return Ok(());
        }
        if let Err(errors) = self.check_addresses(outputs) {
            diagnostics.append(options.checks.forgive(errors));
        }
        diagnostics.check()
    }

    fn check_addresses(&self, outputs: &OutputSections<'_>) -> Result<()> {
        let has_own_addresses = |output: &OutputSection<'_>| {
            !output.is_thread_zeros() && !output.description.is_some_and(|description| description.is_overlaid)
        };
        let in_memory = outputs.allocated().filter(|&id| has_own_addresses(&outputs.list[id]));
        self.check_overlap(outputs, "virtual address", |extent| extent.address, in_memory)?;
        let loaded = outputs.allocated().filter(|&id| outputs.list[id].occupies_file());
        self.check_overlap(outputs, "load address", |extent| extent.load_address, loaded)
    }

    /// `--oformat=binary`: an image of memory. What is not loaded gets no size.
    fn assign_raw_offsets(&mut self, outputs: &OutputSections<'_>) {
        let is_stored = |id: OutputSectionId| outputs.list[id].is_allocated() && outputs.list[id].occupies_file();
        let stored = outputs.in_order().filter(|&id| is_stored(id) && self.extents[id].size > 0);
        let lowest = stored.map(|id| self.extents[id].load_address).min().unwrap_or(0);
        self.file_size = 0;
        for id in outputs.in_order() {
            let extent = &mut self.extents[id];
            if is_stored(id) && extent.size > 0 {
                extent.offset = extent.load_address - lowest;
                self.file_size = self.file_size.max(extent.offset.saturating_add(extent.size));
            } else {
                extent.size = 0;
            }
        }
    }

    fn assign_elf_offsets(&mut self, plan: &Plan<'_>, outputs: &OutputSections<'_>) -> Result<()> {
        let options = plan.link.options;
        if options.is_gnu() && options.script.has_sections && options.script.segments.is_empty() {
            self.join_loads_on_one_page(outputs);
        }
        let mut load_of = HashMap::new();
        for (index, segment) in self.segments.iter().enumerate() {
            if segment.kind == elf::PT_LOAD {
                load_of.extend(segment.outputs.iter().map(|&id| (id, index)));
            }
        }
        self.file_size = self.headers_size();
        for id in outputs.allocated() {
            let load = load_of.get(&id).copied();
            self.assign_offset(plan, outputs, id, load)?;
            let ends_code = |load: &Segment| load.flags.contains(elf::PF_X) && load.outputs.last() == Some(&id);
            if options.layout.separation != Separation::None && load.is_some_and(|load| ends_code(&self.segments[load]))
            {
                self.file_size = align_up(self.file_size, page_size(options));
            }
        }
        for id in outputs.in_order().filter(|&id| !outputs.list[id].is_allocated()) {
            // Without section headers, only a segment could lead to it.
            if options.layout.no_section_headers && !self.segments.iter().any(|segment| segment.outputs.contains(&id)) {
                self.extents[id].size = 0;
                continue;
            }
            self.assign_offset(plan, outputs, id, None)?;
        }
        if !options.layout.no_section_headers {
            let size = (1 + outputs.in_order().count()) * size_of::<SectionHeader>();
            self.section_headers_offset = align_up(self.file_size, 8);
            self.file_size = self.section_headers_offset.saturating_add(size as u64);
        }
        let mut segments: Vec<Segment> =
            self.segments.iter().map(|segment| self.measure(plan, outputs, segment)).collect();
        let is_load = |segment: &Segment| segment.kind == elf::PT_LOAD;
        if options.script.segments.is_empty()
            && let Some(first) = segments.iter().position(is_load)
        {
            // Loaders need them in order of address, which options and scripts can upset.
            let count = segments.iter().filter(|segment| is_load(segment)).count();
            segments[first..first + count].sort_by_key(|segment| segment.address);
        }
        self.segments = segments;
        Ok(())
    }

    /// A page has the rights of the last segment that maps it. Scripts for GNU ld need not start a page after code or
    /// data, because it makes one segment of two that would take rights from each other.
    fn join_loads_on_one_page(&mut self, outputs: &OutputSections<'_>) {
        let extents = &self.extents;
        self.segments.dedup_by(|later, earlier| {
            let (Some(&last), Some(&first)) = (earlier.outputs.last(), later.outputs.first()) else { return false };
            if earlier.kind != elf::PT_LOAD || later.kind != elf::PT_LOAD || outputs.tail.contains(&first) {
                return false;
            }
            let shift = |id: OutputSectionId| extents[id].load_address.wrapping_sub(extents[id].address);
            let end = extents[last].address.saturating_add(extents[last].size);
            let shares_page = (end..align_up(end, MEMORY_PAGE)).contains(&extents[first].address);
            if !shares_page || shift(last) != shift(first) || later.flags.contains(earlier.flags) {
                return false;
            }
            earlier.flags |= later.flags;
            earlier.outputs.append(&mut later.outputs);
            true
        });
    }

    fn load_alignment(&self, plan: &Plan<'_>, load: &Segment) -> u64 {
        load.outputs.iter().map(|&id| self.extents[id].alignment).fold(page_size(plan.link.options), u64::max)
    }

    /// Within a segment, offsets keep the distances of addresses.
    fn assign_offset(
        &mut self,
        plan: &Plan<'_>,
        outputs: &OutputSections<'_>,
        id: OutputSectionId,
        load: Option<usize>,
    ) -> Result<()> {
        let output = &outputs.list[id];
        let extent = self.extents[id];
        let from = |offset: u64, address: u64| {
            extent.address.checked_sub(address).map(|distance| offset.saturating_add(distance))
        };
        let offset = match load.map(|load| &self.segments[load]) {
            None => Some(align_up(self.file_size, if output.occupies_file() { extent.alignment } else { 1 })),
            Some(load) if load.has_headers => from(0, self.base),
            Some(load) if load.outputs[0] == id => {
                let padding = extent.address.wrapping_sub(self.file_size) % self.load_alignment(plan, load);
                Some(self.file_size.saturating_add(padding))
            }
            Some(_) if !output.occupies_file() && !output.has(elf::SHF_TLS) => Some(self.file_size),
            Some(load) => from(self.extents[load.outputs[0]].offset, self.extents[load.outputs[0]].address),
        };
        let Some(offset) = offset else {
            let name = show(&output.name);
            return Err(Diagnostics::error(format!(
                "section {name} is below the start of its segment; give it an address of its own"
            )));
        };
        self.extents[id].offset = offset;
        // Even an empty section must not start past the section headers: ROCm takes an image to end with whichever
        // starts last.
        if !output.is_thread_zeros() {
            let size = if output.occupies_file() { extent.size } else { 0 };
            self.file_size = self.file_size.max(offset.saturating_add(size));
        }
        Ok(())
    }

    /// A copy of a segment with its offset, addresses, sizes and alignment set.
    fn measure(&self, plan: &Plan<'_>, outputs: &OutputSections<'_>, segment: &Segment) -> Segment {
        let mut segment = Segment { offset: 0, address: 0, file_size: 0, ..segment.clone() };
        let first = segment.outputs.first().map(|&id| self.extents[id]);
        if segment.kind == elf::PT_PHDR {
            segment.offset = FILE_HEADER_SIZE;
            segment.address = self.base.wrapping_add(FILE_HEADER_SIZE);
            segment.file_size = self.headers_size() - FILE_HEADER_SIZE;
        } else if segment.has_headers {
            segment.address = self.base;
            segment.file_size = self.headers_size();
        } else if let Some(first) = first {
            segment.offset = first.offset;
            segment.address = first.address;
        }
        segment.memory_size = segment.file_size;
        let shift = first.map_or(0, |first| first.load_address.wrapping_sub(first.address));
        segment.load_address = segment.stated_load_address.unwrap_or(segment.address.wrapping_add(shift));
        for &id in &segment.outputs {
            if !outputs.list[id].is_allocated() {
                let size = if outputs.list[id].occupies_file() { self.extents[id].size } else { 0 };
                let end = self.extents[id].offset.saturating_add(size).saturating_sub(segment.offset);
                segment.file_size = segment.file_size.max(end);
                continue;
            }
            let end = self.extents[id].end().wrapping_sub(segment.address);
            if outputs.list[id].occupies_file() {
                segment.file_size = segment.file_size.max(end);
            }
            if !outputs.list[id].is_thread_zeros() || segment.kind == elf::PT_TLS {
                segment.memory_size = segment.memory_size.max(end);
            }
        }
        segment.alignment = match segment.kind {
            elf::PT_LOAD => {
                // The offset and the address must be equal modulo the alignment.
                let difference = segment.address.wrapping_sub(segment.offset);
                1 << (self.load_alignment(plan, &segment) | difference).trailing_zeros()
            }
            elf::PT_PHDR => 8,
            elf::PT_GNU_RELRO => 1,
            _ => segment.outputs.iter().map(|&id| self.extents[id].alignment).max().unwrap_or(0),
        };
        if segment.kind == elf::PT_GNU_STACK {
            segment.memory_size = plan.link.options.layout.stack_size;
        }
        segment
    }

    fn check_overlap(
        &self,
        outputs: &OutputSections<'_>,
        what: &str,
        start_of: fn(&SectionExtent) -> u64,
        ids: impl Iterator<Item = OutputSectionId>,
    ) -> Result<()> {
        let mut spans = Vec::new();
        for id in ids {
            let start = start_of(&self.extents[id]);
            let end = start.saturating_add(self.extents[id].size);
            if start < end {
                spans.push(SectionSpan { start, end, id });
            }
        }
        spans.sort_unstable();
        let Some([one, other]) = spans.windows(2).find(|pair| pair[0].end > pair[1].start) else { return Ok(()) };
        let name = |span: &SectionSpan| show(&outputs.list[span.id].name);
        let mut message = format!("section {} {what} range overlaps with {}", name(one), name(other));
        for span in [one, other] {
            message += &format!("\n>>> {} range is [{:#X}, {:#X}]", name(span), span.start, span.end - 1);
        }
        Err(Diagnostics::error(message))
    }
}
