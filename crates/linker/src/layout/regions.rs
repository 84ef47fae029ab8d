//! `MEMORY`: the region that each output section fills, and its load address.

use super::evaluate::AddressAssigner;
use crate::base::elf::{self, align_up, show};
use crate::base::ids::OutputSectionId;
use crate::output_sections::OutputSection;
use crate::script::{Expression, MemoryRegion, OutputSectionDescription};

impl AddressAssigner<'_, '_> {
    pub(super) fn region_of(&mut self, output: &OutputSection<'_>) -> Option<usize> {
        let script = &self.plan.link.options.script;
        let by_attributes = || script.regions.iter().position(|region| accepts(region, output));
        let Some(description) = output.description else {
            // An orphan stays in the region of the section before it, unless the script leaves all to attributes.
            let names_regions = script.outputs.iter().any(|description| description.region.is_some());
            return if names_regions { self.region } else { by_attributes().or(self.region) };
        };
        if let Some(name) = &description.region {
            return self.find_region(name);
        }
        if description.address.is_some() { None } else { by_attributes() }
    }

    /// Gives a section its load address, and takes its bytes from its regions.
    pub(super) fn place_in_regions(&mut self, id: OutputSectionId, region: Option<usize>) {
        let output = &self.outputs.list[id];
        let extent = self.layout.extents[id];
        let load_region_name = output.description.and_then(|description| description.load_region.as_ref());
        let load_region =
            load_region_name.and_then(|name| self.find_region(name)).filter(|&index| Some(index) != region);
        if let Some(address) = output.description.and_then(|description| description.load_address.as_ref()) {
            self.load_shift = self.number(address).wrapping_sub(extent.address);
        } else if let Some(index) = load_region {
            self.load_shift =
                align_up(self.layout.regions[index].next_free, extent.alignment).wrapping_sub(extent.address);
        } else if region != self.region || output.description.is_some_and(has_own_address) {
            self.load_shift = 0;
        }
        self.layout.extents[id].load_address = extent.address.wrapping_add(self.load_shift);
        self.region = region;
        if let Some(index) = region {
            self.fill_region(index, extent.end(), output);
        } else if extent.size > 0 && self.needs_region(output) {
            let name = show(&output.name);
            self.errors.add_error(format!("no memory region specified for section '{name}'; end it with '> REGION'"));
        }
        if let Some(index) = load_region
            && output.occupies_file()
        {
            self.fill_region(index, extent.end().wrapping_add(self.load_shift), output);
        }
    }

    /// Where a script lists the memory that there is, contents that it puts nowhere would be loaded outside of it.
    fn needs_region(&self, output: &OutputSection<'_>) -> bool {
        let options = self.plan.link.options;
        let is_unplaced =
            |description: &OutputSectionDescription| description.address.is_none() && description.region.is_none();
        !options.script.regions.is_empty()
            && output.occupies_file()
            && output.description.is_some_and(is_unplaced)
            && options.section_start(&output.name).is_none()
    }

    fn fill_region(&mut self, index: usize, end: u64, output: &OutputSection<'_>) {
        let region = &mut self.layout.regions[index];
        if end < region.origin && end != region.origin.wrapping_add(region.length) {
            let name = show(&output.name);
            let region = show(&self.plan.link.options.script.regions[index].names[0]);
            return self.errors.add_error(format!("section '{name}' has an address below region '{region}'"));
        }
        // The sections of an overlay take the room of the largest.
        let is_overlaid = output.description.is_some_and(|description| description.is_overlaid);
        region.next_free = if is_overlaid { region.next_free.max(end) } else { end };
        let excess = end.wrapping_sub(region.origin).saturating_sub(region.length);
        if excess > 0 {
            let name = show(&output.name);
            let region = show(&self.plan.link.options.script.regions[index].names[0]);
            self.errors
                .add_error(format!("section '{name}' will not fit in region '{region}': overflowed by {excess} bytes"));
        }
    }
}

/// An overlay that states no address starts at the location counter, like any other section.
fn has_own_address(description: &OutputSectionDescription) -> bool {
    match description.address {
        Some(Expression::Dot) => !description.is_overlaid,
        ref address => address.is_some(),
    }
}

/// Whether a section has one of the attributes of a region such as `(rx!w)`, and none of those after the `!`.
fn accepts(region: &MemoryRegion, output: &OutputSection<'_>) -> bool {
    let has = |letter: &u8| match letter.to_ascii_lowercase() {
        b'r' => !output.has(elf::SHF_WRITE),
        b'w' => output.has(elf::SHF_WRITE),
        b'x' => output.has(elf::SHF_EXECINSTR),
        _ => true,
    };
    let mut sides = region.attributes.splitn(2, |&byte| byte == b'!');
    let wanted = sides.next().unwrap_or_default();
    let unwanted = sides.next().unwrap_or_default();
    wanted.iter().any(has) && !unwanted.iter().any(has)
}
