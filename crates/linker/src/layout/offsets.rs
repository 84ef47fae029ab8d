//! File offsets. The file holds the headers, the loaded sections with the tail last, the others, and the section
//! headers. `dwz` refuses a file in which anything that is loaded follows the debug sections.

use hashbrown::HashMap;

use super::placement::{Extent, FILE_HEADER_SIZE, Layout, image_base, page_size};
use super::segments::Segment;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, Header, align_up, show};
use crate::base::ids::OutputId;
use crate::options::Separation;
use crate::output_sections::Outputs;
use crate::plan::Plan;

/// No file system that we know of holds more.
const LARGEST_FILE: u64 = 1 << 44;

impl Layout {
    /// Puts the headers below the lowest section. False if a script leaves no room for them in its page.
    pub(super) fn place_headers(&mut self, plan: &Plan<'_>, outputs: &Outputs<'_>) -> bool {
        let (options, page) = (plan.link.options, page_size(plan.link.options));
        let lowest = outputs.allocated().map(|id| self.extents[id].address).min();
        self.base = image_base(plan);
        if lowest.is_none_or(|lowest| {
            !options.script.has_sections && lowest >= self.base.saturating_add(self.headers_size())
        }) {
            return true;
        }
        let (lowest, is_asked) = (lowest.unwrap_or(0), options.script.segments.iter().any(|rule| rule.has_headers));
        let room = if options.script.has_sections && !is_asked { lowest % page } else { lowest };
        let fits = room >= self.headers_size();
        self.base = if fits { (lowest - self.headers_size()) & !(page - 1) } else { lowest };
        fits
    }

    pub fn assign_offsets(&mut self, plan: &Plan<'_>, outputs: &Outputs<'_>) -> Result<()> {
        let options = plan.link.options;
        if options.is_raw_binary() {
            self.assign_raw_offsets(outputs);
        } else {
            self.assign_elf_offsets(plan, outputs)?;
        }
        if self.file_size > LARGEST_FILE {
            return Err(Diagnostics::error(format!("output file too large: {} bytes", self.file_size)));
        }
        self.check_overlap(
            outputs,
            "file",
            |extent| extent.offset,
            outputs.in_order().filter(|&id| outputs.list[id].occupies_file()),
        )?;
        if !options.checks.allow_overlap && !options.is_relocatable() {
            let in_memory = || {
                outputs
                    .allocated()
                    .filter(|&id| outputs.list[id].occupies_file() || !outputs.list[id].has(elf::SHF_TLS))
            };
            self.check_overlap(
                outputs,
                "virtual address",
                |extent| extent.address,
                in_memory().filter(|&id| outputs.list[id].rule.is_none_or(|rule| !rule.is_overlaid)),
            )?;
            self.check_overlap(
                outputs,
                "load address",
                |it| it.load_address,
                in_memory().filter(|&id| outputs.list[id].occupies_file()),
            )?;
        }
        Ok(())
    }

    /// `--oformat=binary`: an image of memory. What is not loaded gets no size.
    fn assign_raw_offsets(&mut self, outputs: &Outputs<'_>) {
        let is_stored = |id: OutputId| outputs.list[id].is_allocated() && outputs.list[id].occupies_file();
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

    fn assign_elf_offsets(&mut self, plan: &Plan<'_>, outputs: &Outputs<'_>) -> Result<()> {
        let options = plan.link.options;
        let loads = self.segments.iter().enumerate().filter(|(_, segment)| segment.kind == elf::PT_LOAD);
        let load_of: HashMap<OutputId, usize> =
            loads.flat_map(|(index, load)| load.outputs.iter().map(move |&id| (id, index))).collect();
        self.file_size = self.headers_size();
        for id in outputs.allocated() {
            self.assign_offset(plan, outputs, id, load_of.get(&id).copied())?;
            let ends_code = load_of
                .get(&id)
                .map(|&load| &self.segments[load])
                .is_some_and(|it| it.flags.contains(elf::PF_X) && it.outputs.last() == Some(&id));
            if ends_code && options.layout.separation != Separation::None {
                self.file_size = align_up(self.file_size, page_size(options));
            }
        }
        for id in outputs.in_order().filter(|&id| !outputs.list[id].is_allocated()) {
            self.assign_offset(plan, outputs, id, None)?;
        }
        if !options.layout.no_section_headers {
            self.section_headers_offset = align_up(self.file_size, 8);
            self.file_size = self
                .section_headers_offset
                .saturating_add(((1 + outputs.in_order().count()) * size_of::<Header>()) as u64);
        }
        let (headers_size, mut segments) = (self.headers_size(), std::mem::take(&mut self.segments));
        segments.iter_mut().for_each(|segment| self.measure(plan, outputs, segment, headers_size));
        if let Some(first) =
            segments.iter().position(|it| it.kind == elf::PT_LOAD).filter(|_| options.script.segments.is_empty())
        {
            // Loaders need them in order of address, which options and scripts can upset.
            let count = segments.iter().filter(|segment| segment.kind == elf::PT_LOAD).count();
            segments[first..first + count].sort_by_key(|segment| segment.address);
        }
        self.segments = segments;
        Ok(())
    }

    fn load_alignment(&self, plan: &Plan<'_>, load: &Segment) -> u64 {
        load.outputs.iter().map(|&id| self.extents[id].alignment).fold(page_size(plan.link.options), u64::max)
    }

    /// Within a segment, offsets keep the distances of addresses.
    fn assign_offset(
        &mut self,
        plan: &Plan<'_>,
        outputs: &Outputs<'_>,
        id: OutputId,
        load: Option<usize>,
    ) -> Result<()> {
        let (output, extent) = (&outputs.list[id], self.extents[id]);
        let from = |offset: u64, address: u64| {
            extent.address.checked_sub(address).map(|distance| offset.saturating_add(distance))
        };
        let offset = match load.map(|load| &self.segments[load]) {
            None => Some(align_up(self.file_size, if output.occupies_file() { extent.alignment } else { 1 })),
            Some(load) if load.has_headers => from(0, self.base),
            Some(load) if load.outputs[0] == id => Some(
                self.file_size
                    .saturating_add(extent.address.wrapping_sub(self.file_size) % self.load_alignment(plan, load)),
            ),
            Some(_) if !output.occupies_file() && !output.has(elf::SHF_TLS) => Some(self.file_size),
            Some(load) => from(self.extents[load.outputs[0]].offset, self.extents[load.outputs[0]].address),
        };
        self.extents[id].offset = offset.ok_or_else(|| {
            Diagnostics::error(format!(
                "section {} is below the start of its segment; give it an address of its own",
                show(&output.name)
            ))
        })?;
        // Even an empty section must not start past the section headers: ROCm takes an image to end with whichever
        // starts last.
        if output.occupies_file() || !output.has(elf::SHF_TLS) {
            let size = if output.occupies_file() { extent.size } else { 0 };
            self.file_size = self.file_size.max(self.extents[id].offset.saturating_add(size));
        }
        Ok(())
    }

    fn measure(&self, plan: &Plan<'_>, outputs: &Outputs<'_>, segment: &mut Segment, headers_size: u64) {
        let first = segment.outputs.first().map(|&id| self.extents[id]);
        let shift = first.map_or(0, |first| first.load_address.wrapping_sub(first.address));
        let size;
        (segment.offset, segment.address, size) = match (segment.kind, first) {
            (elf::PT_PHDR, _) => {
                (FILE_HEADER_SIZE, self.base.wrapping_add(FILE_HEADER_SIZE), headers_size - FILE_HEADER_SIZE)
            }
            _ if segment.has_headers => (0, self.base, headers_size),
            (_, Some(first)) => (first.offset, first.address, 0),
            _ => (0, 0, 0),
        };
        (segment.file_size, segment.memory_size) = (size, size);
        segment.load_address = segment.stated_load_address.unwrap_or(segment.address.wrapping_add(shift));
        for &id in &segment.outputs {
            let (output, end) = (&outputs.list[id], self.extents[id].end().wrapping_sub(segment.address));
            if output.occupies_file() {
                segment.file_size = segment.file_size.max(end);
            }
            if output.occupies_file() || !output.has(elf::SHF_TLS) || segment.kind == elf::PT_TLS {
                segment.memory_size = segment.memory_size.max(end);
            }
        }
        segment.alignment = match segment.kind {
            elf::PT_LOAD => {
                1 << (self.load_alignment(plan, segment) | segment.address.wrapping_sub(segment.offset))
                    .trailing_zeros()
            }
            elf::PT_PHDR => 8,
            elf::PT_GNU_RELRO => 1,
            _ => segment.outputs.iter().map(|&id| self.extents[id].alignment).max().unwrap_or(0),
        };
        if segment.kind == elf::PT_GNU_STACK {
            segment.memory_size = plan.link.options.layout.stack_size;
        }
    }

    fn check_overlap(
        &self,
        outputs: &Outputs<'_>,
        what: &str,
        start: fn(&Extent) -> u64,
        ids: impl Iterator<Item = OutputId>,
    ) -> Result<()> {
        let range = |id: OutputId| {
            (start(&self.extents[id]), start(&self.extents[id]).saturating_add(self.extents[id].size), id)
        };
        let mut ranges: Vec<_> = ids.map(range).filter(|(start, end, _)| start < end).collect();
        ranges.sort_unstable();
        let Some(pair) = ranges.windows(2).find(|pair| pair[0].1 > pair[1].0) else { return Ok(()) };
        let [one, other] = [0, 1].map(|index| show(&outputs.list[pair[index].2].name));
        let line = |name: &str, (start, end, _): (u64, u64, OutputId)| {
            format!("\n>>> {name} range is [{start:#X}, {:#X}]", end - 1)
        };
        Err(Diagnostics::error(format!(
            "section {one} {what} range overlaps with {other}{}{}",
            line(&one, pair[0]),
            line(&other, pair[1])
        )))
    }
}
