//! `MEMORY`: the region that each output section fills, and its load address.

use super::evaluate::Assigner;
use crate::base::elf::{self, align_up, show};
use crate::base::ids::OutputId;
use crate::output_sections::Output;
use crate::script::Region;

impl Assigner<'_, '_> {
    pub(super) fn region_of(&mut self, output: &Output<'_>) -> Option<usize> {
        let regions = &self.plan.link.options.script.regions;
        let Some(rule) = output.rule else { return self.region };
        let has = |letter: u8| match letter.to_ascii_lowercase() {
            b'r' => !output.has(elf::SHF_WRITE),
            b'w' => output.has(elf::SHF_WRITE),
            b'x' => output.has(elf::SHF_EXECINSTR),
            _ => true,
        };
        let fits = |region: &Region| {
            let mut sides =
                region.attributes.splitn(2, |&byte| byte == b'!').map(|letters| letters.iter().copied().any(has));
            sides.next() == Some(true) && sides.next() != Some(true)
        };
        match &rule.region {
            Some(name) => self.find_region(name),
            None => regions.iter().position(fits).filter(|_| rule.address.is_none()),
        }
    }

    pub(super) fn place_in_regions(&mut self, id: OutputId, region: Option<usize>) {
        let (output, extent) = (&self.outputs.list[id], self.layout.extents[id]);
        let load_region =
            output.rule.and_then(|rule| self.find_region(rule.load_region.as_ref()?)).filter(|&it| Some(it) != region);
        self.load_shift = match (output.rule.and_then(|rule| rule.load_address.as_ref()), load_region) {
            (Some(address), _) => self.number(address).wrapping_sub(extent.address),
            (_, Some(region)) => {
                align_up(self.layout.regions[region][2], extent.alignment).wrapping_sub(extent.address)
            }
            _ if region != self.region || output.rule.is_some_and(|rule| rule.address.is_some()) => 0,
            _ => self.load_shift,
        };
        self.layout.extents[id].load_address = extent.address.wrapping_add(self.load_shift);
        self.region = region;
        let load_end = extent.end().wrapping_add(self.load_shift);
        for (index, end) in [(region, extent.end()), (load_region.filter(|_| output.occupies_file()), load_end)] {
            let Some(index) = index else { continue };
            let [origin, length, next] = &mut self.layout.regions[index];
            *next = end;
            if let Some(excess @ 1..) = end.wrapping_sub(*origin).checked_sub(*length) {
                let (name, region) = (show(&output.name), show(&self.plan.link.options.script.regions[index].names[0]));
                self.problems.add_error(format!(
                    "section '{name}' will not fit in region '{region}': overflowed by {excess} bytes"
                ));
            }
        }
    }
}
