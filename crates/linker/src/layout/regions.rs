//! `MEMORY`: the region that each output section fills, and its load address.

use super::evaluate::AddressAssigner;
use crate::base::elf::{self, align_up, show};
use crate::base::ids::OutputSectionId;
use crate::output_sections::OutputSection;
use crate::script::MemoryRegion;

impl AddressAssigner<'_, '_> {
    pub(super) fn region_of(&mut self, output: &OutputSection<'_>) -> Option<usize> {
        // An orphan stays in the region of the section before it.
        let Some(description) = output.description else { return self.region };
        if let Some(name) = &description.region {
            return self.find_region(name);
        }
        if description.address.is_some() {
            return None;
        }
        self.plan.link.options.script.regions.iter().position(|region| accepts(region, output))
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
        } else if region != self.region || output.description.is_some_and(|description| description.address.is_some()) {
            self.load_shift = 0;
        }
        self.layout.extents[id].load_address = extent.address.wrapping_add(self.load_shift);
        self.region = region;
        if let Some(index) = region {
            self.fill_region(index, extent.end(), output);
        }
        if let Some(index) = load_region
            && output.occupies_file()
        {
            self.fill_region(index, extent.end().wrapping_add(self.load_shift), output);
        }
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
