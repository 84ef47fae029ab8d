//! One round of address assignment: the location counter walks over the output sections and scripts' commands.

use hashbrown::HashSet;

use super::evaluate::AddressAssigner;
use super::placement::{Layout, RegionUse, ScriptValue, SectionExtent, SyntheticExtent, image_base, page_size};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, align_up, show};
use crate::base::ids::{Id, OutputSectionId};
use crate::options::Separation;
use crate::output_sections::{LayoutStep, MemberSource, OutputSection, OutputSections, SectionMember, SectionStep};
use crate::plan::Plan;
use crate::resolve::SymbolKind;
use crate::script::{Assignment, Expression, ScriptCommand};
use crate::synthetic::SyntheticSection;

/// Gives what is wrong, if this round is the last.
pub(super) fn assign(plan: &Plan<'_>, outputs: &mut OutputSections<'_>, layout: &mut Layout) -> Result<Diagnostics> {
    // The items are taken out so that they can change while expressions look at the rest.
    let mut items: Vec<Vec<SectionStep<'_>>> =
        outputs.list.iter_mut().map(|output| std::mem::take(&mut output.items)).collect();
    let headers = if plan.link.options.script.has_sections { 0 } else { layout.headers_size() };
    let dot = ScriptValue { number: image_base(plan).wrapping_add(headers), output: None };
    let errors = Diagnostics::default();
    let mut assigner = AddressAssigner {
        plan,
        outputs,
        layout,
        dot,
        inside: None,
        assigned: HashSet::new(),
        errors,
        location: "a linker script",
        thread_end: None,
        load_shift: 0,
        region: None,
    };
    let result = assigner.run(&mut items).map(|()| assigner.errors);
    for (output, items) in outputs.list.iter_mut().zip(items) {
        output.items = items;
    }
    result
}

impl AddressAssigner<'_, '_> {
    fn run(&mut self, items: &mut [Vec<SectionStep<'_>>]) -> Result<()> {
        self.layout.regions.clear();
        for region in &self.plan.link.options.script.regions {
            let origin = self.number(&region.origin);
            let length = self.number(&region.length);
            self.layout.regions.push(RegionUse { origin, length, next_free: origin });
        }
        for step in &self.outputs.steps {
            match step {
                LayoutStep::Output(id) => self.place_output(*id, &mut items[id.index()])?,
                LayoutStep::Command(command) => self.execute(command, None),
            }
        }
        self.evaluate_phdrs();
        Ok(())
    }

    fn execute(&mut self, command: &ScriptCommand, inside: Option<OutputSectionId>) {
        let link = self.plan.link;
        if let ScriptCommand::Assign(index) = command {
            self.location = &link.options.script.assignments[*index].location;
        }
        match command {
            ScriptCommand::Assert(condition, message) => self.check_assertion(condition, message),
            ScriptCommand::Assign(index) if link.options.script.assignments[*index].is_to_dot() => {
                let assignment = &link.options.script.assignments[*index];
                self.move_dot(assignment, inside);
            }
            ScriptCommand::Assign(index) => {
                let Some(&name) = link.resolution.assigned.get(index) else { return };
                let symbol = link.resolution.symbols[name];
                let value = self.evaluate(&link.options.script.assignments[*index].value);
                if symbol.kind == SymbolKind::LinkerDefined {
                    self.layout.linker_defined[symbol.index as usize] = value;
                }
                self.assigned.insert(name);
            }
            ScriptCommand::Output(_) | ScriptCommand::Inputs(_) | ScriptCommand::Data(..) => {}
        }
    }

    fn move_dot(&mut self, assignment: &Assignment, inside: Option<OutputSectionId>) {
        let value = self.evaluate(&assignment.value);
        let Some(output) = inside else {
            self.dot.number = value.number;
            return;
        };
        // A plain number in a section counts from the section's start, unless it is an address in it.
        let start = self.layout.extents[output].address;
        let is_offset = value.output.is_none() && value.number < start;
        let address = if is_offset { value.number.wrapping_add(start) } else { value.number };
        if address < self.dot.number {
            self.errors.add_error(format!("{}: unable to move location counter backward", assignment.location));
        } else {
            self.dot.number = address;
        }
    }

    fn place_output(&mut self, id: OutputSectionId, items: &mut [SectionStep<'_>]) -> Result<()> {
        let output = &self.outputs.list[id];
        let outside = self.dot;
        self.location = output.description.map_or(self.location, |description| &description.location);
        let is_in_memory = output.is_allocated() && !self.plan.link.options.is_relocatable();

        let alignment = self.alignment_of(id);
        let filler = self.filler_of(output);
        let region = if is_in_memory && output.is_present { self.region_of(output) } else { None };
        let address = if is_in_memory { self.start_of(id, alignment, region) } else { 0 };
        let size = self.layout.extents[id].size;
        self.layout.extents[id] = SectionExtent { address, load_address: address, offset: 0, size, alignment, filler };

        self.dot = ScriptValue { number: address, output: if output.is_present { Some(id) } else { outside.output } };
        let forced = output
            .description
            .and_then(|description| description.member_alignment.as_ref())
            .map(|value| self.power_of_two(value));
        self.inside = Some(id);
        for item in items {
            match item {
                SectionStep::Command(command) => self.execute(command, Some(id)),
                SectionStep::Members(members) => {
                    if self.place_members(address, members, forced).is_none() {
                        let name = show(&output.name);
                        return Err(Diagnostics::error(format!("section {name} does not fit in the address space")));
                    }
                }
            }
        }
        self.inside = None;
        self.layout.extents[id].size = self.dot.number.wrapping_sub(address);

        if !is_in_memory || !output.is_present {
            self.dot = outside;
        } else if output.is_thread_zeros() {
            // Each thread has its own copy of `.tbss`, so it takes no room here.
            let is_first = self.thread_end.replace(self.dot.number).is_none();
            self.dot.number = if is_first { address } else { outside.number };
        } else {
            self.thread_end = None;
            self.place_in_regions(id, region);
        }
        Ok(())
    }

    /// `None` if they run past the end of the address space.
    fn place_members(
        &mut self,
        start: u64,
        members: &mut [SectionMember],
        forced_alignment: Option<u64>,
    ) -> Option<()> {
        let mut dot = self.dot.number;
        for member in members {
            let is_later_part = matches!(member.source, MemberSource::Synthetic(_, 1..));
            let alignment = match forced_alignment {
                Some(forced) if !is_later_part => forced,
                _ => 1 << member.alignment_bits,
            };
            dot = dot.checked_add(alignment - 1)? & !(alignment - 1);
            member.offset = dot - start;
            if !matches!(member.source, MemberSource::Section(_)) {
                self.place_own(member, dot);
            }
            dot = dot.checked_add(member.size)?;
        }
        self.dot.number = dot;
        Some(())
    }

    /// For the members that the linker makes.
    fn place_own(&mut self, member: &mut SectionMember, address: u64) {
        let options = self.plan.link.options;
        if member.source == MemberSource::Synthetic(SyntheticSection::RelroPadding, 0) {
            let page = options.layout.common_page_size.unwrap_or(4096).clamp(1, page_size(options));
            member.size = align_up(address, page).wrapping_sub(address);
        }
        match member.source {
            MemberSource::Synthetic(synthetic, 0) => {
                self.layout.synthetic[synthetic as usize] = SyntheticExtent { address, size: member.size }
            }
            MemberSource::Synthetic(synthetic, _) => self.layout.synthetic[synthetic as usize].size += member.size,
            MemberSource::Pool(pool) => self.layout.pools[pool as usize] = address,
            MemberSource::Commons(group) => self.layout.common_groups[group as usize] = address,
            MemberSource::Data(index) => {
                self.dot.number = address;
                self.layout.data[index as usize] = self.number(self.outputs.data[index as usize]);
            }
            _ => {}
        }
    }

    fn power_of_two(&mut self, expression: &Expression) -> u64 {
        let alignment = self.number(expression);
        self.checked_alignment(alignment)
    }

    fn alignment_of(&mut self, id: OutputSectionId) -> u64 {
        let outputs = self.outputs;
        let output = &outputs.list[id];
        let mut alignment = output.attributes.alignment.max(1);
        if let Some(description) = output.description
            && let Some(stated) = &description.alignment
        {
            alignment = alignment.max(self.power_of_two(stated));
        }
        // The block of thread-local data must start as aligned as any part of it.
        let thread_local = || outputs.allocated().filter(|&other| outputs.list[other].has(elf::SHF_TLS));
        if output.has(elf::SHF_TLS) && thread_local().next() == Some(id) {
            for other in thread_local() {
                alignment =
                    alignment.max(outputs.list[other].attributes.alignment).max(self.layout.extents[other].alignment);
            }
        }
        alignment
    }

    fn filler_of(&mut self, output: &OutputSection<'_>) -> [u8; 4] {
        match output.description.and_then(|description| description.fill.as_ref()) {
            Some(fill) => (self.number(fill) as u32).to_be_bytes(),
            // The pieces of these run into each other, gaps and all.
            None if self.plan.target.is_host() && matches!(&output.name[..], b".init" | b".fini") => [0x90; 4],
            None if output.has(elf::SHF_EXECINSTR) => self.plan.target.code_filler,
            None => [0; 4],
        }
    }

    fn start_of(&mut self, id: OutputSectionId, alignment: u64, region: Option<usize>) -> u64 {
        let options = self.plan.link.options;
        let output = &self.outputs.list[id];
        if let Some(address) = options.section_start(&output.name) {
            return address;
        }
        let mut dot = region.map_or(self.dot.number, |region| self.layout.regions[region].next_free);
        if let Some(address) = output.description.and_then(|description| description.address.as_ref()) {
            // In the address of a section that fills a region, `.` is the region's next free byte.
            self.dot.number = dot;
            return self.number(address);
        }
        if !options.script.has_sections
            && let Some(changed_flags) = self.starts_later_segment(id)
        {
            let page = page_size(options);
            let is_apart = match options.layout.separation {
                Separation::All => true,
                Separation::Code => changed_flags & elf::PF_X.0 != 0,
                Separation::None => false,
            };
            // A segment starts a new page in memory. Unless it must be apart, it stays in the same page of the file.
            let offset_in_page = if is_apart || self.outputs.tail.contains(&id) { 0 } else { dot % page };
            dot = align_up(dot, page).wrapping_add(offset_in_page);
        } else if output.is_thread_zeros()
            && let Some(end) = self.thread_end
        {
            dot = end;
        }
        align_up(dot, alignment)
    }

    /// If a section starts a `PT_LOAD` other than the first: the flags in which that differs from the one before it.
    fn starts_later_segment(&self, id: OutputSectionId) -> Option<u32> {
        let mut flags_before: Option<u32> = None;
        for segment in self.layout.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD) {
            if segment.outputs.first() == Some(&id) {
                return Some(flags_before? ^ segment.flags.0);
            }
            flags_before = Some(segment.flags.0);
        }
        None
    }

    fn evaluate_phdrs(&mut self) {
        let descriptions = &self.plan.link.options.script.segments;
        for (index, description) in descriptions.iter().enumerate().take(self.layout.segments.len()) {
            if let Some(flags) = &description.flags {
                self.layout.segments[index].flags = elf::ProgramFlags(self.number(flags) as u32);
            }
            self.layout.segments[index].stated_load_address =
                description.load_address.as_ref().map(|value| self.number(value));
        }
    }
}
