//! One round of address assignment: the location counter walks over the outputs and the scripts' commands.

use hashbrown::HashSet;

use super::evaluate::Assigner;
use super::placement::{Extent, Layout, Value, image_base, page_size};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, align_up, show};
use crate::base::ids::{Id, OutputId};
use crate::options::Separation;
use crate::output_sections::{Item, Member, MemberSource, Output, Outputs, Step};
use crate::plan::Plan;
use crate::resolve::Kind;
use crate::script::{Command, Expression};
use crate::synthetic::Table;

/// Gives what is wrong, if this round is the last.
pub(super) fn assign(plan: &Plan<'_>, outputs: &mut Outputs<'_>, layout: &mut Layout) -> Result<Diagnostics> {
    // The items are taken out so that they can change while expressions look at the rest.
    let mut items: Vec<Vec<Item<'_>>> =
        outputs.list.iter_mut().map(|output| std::mem::take(&mut output.items)).collect();
    let headers = if plan.link.options.script.has_sections { 0 } else { layout.headers_size() };
    let dot = Value { number: image_base(plan).wrapping_add(headers), output: None };
    let problems = Diagnostics::default();
    let mut assigner = Assigner {
        plan,
        outputs,
        layout,
        dot,
        assigned: HashSet::new(),
        problems,
        location: "a linker script",
        thread_end: None,
        load_shift: 0,
        region: None,
    };
    let result = assigner.run(&mut items).map(|()| assigner.problems);
    outputs.list.iter_mut().zip(items).for_each(|(output, items)| output.items = items);
    result
}

impl Assigner<'_, '_> {
    fn run(&mut self, items: &mut [Vec<Item<'_>>]) -> Result<()> {
        self.layout.regions.clear();
        for region in &self.plan.link.options.script.regions {
            let (origin, length) = (self.number(&region.origin), self.number(&region.length));
            self.layout.regions.push([origin, length, origin]);
        }
        for step in &self.outputs.steps {
            match step {
                Step::Output(id) => self.place_output(*id, &mut items[id.index()])?,
                Step::Command(command) => self.execute(command, None),
            }
        }
        self.evaluate_segment_rules();
        Ok(())
    }

    fn execute(&mut self, command: &Command, inside: Option<OutputId>) {
        let link = self.plan.link;
        if let Command::Assign(index) = command {
            self.location = &link.options.script.assignments[*index].location;
        }
        match command {
            Command::Assert(condition, message) => self.check_assertion(condition, message),
            Command::Assign(index) if link.options.script.assignments[*index].is_to_dot() => {
                let assignment = &link.options.script.assignments[*index];
                let (start, value) =
                    (inside.map(|id| self.layout.extents[id].address), self.evaluate(&assignment.value));
                // A plain number in a section counts from the section's start, unless it is an address in it.
                let is_offset = value.output.is_none() && start.is_some_and(|start| value.number < start);
                let number = value.number.wrapping_add(start.filter(|_| is_offset).unwrap_or(0));
                if inside.is_some() && number < self.dot.number {
                    self.problems
                        .add_error(format!("{}: unable to move location counter backward", assignment.location));
                } else {
                    self.dot.number = number;
                }
            }
            Command::Assign(index) => {
                let Some(&name) = link.resolution.assigned.get(index) else { return };
                let (symbol, value) =
                    (link.resolution.symbols[name], self.evaluate(&link.options.script.assignments[*index].value));
                if symbol.kind == Kind::Provided {
                    self.layout.provided[symbol.index as usize] = value;
                }
                self.assigned.insert(name);
            }
            Command::Output(_) | Command::Inputs(_) | Command::Data(..) => {}
        }
    }

    fn place_output(&mut self, id: OutputId, items: &mut [Item<'_>]) -> Result<()> {
        let (output, outside) = (&self.outputs.list[id], self.dot);
        self.location = output.rule.map_or(self.location, |rule| &rule.location);
        let is_in_memory = output.is_allocated() && !self.plan.link.options.is_relocatable();
        let is_thread_zeros = output.has(elf::SHF_TLS) && !output.occupies_file();
        let (alignment, filler) = (self.alignment_of(id), self.filler_of(output));
        let region = if is_in_memory && output.is_present { self.region_of(output) } else { None };
        let address = if is_in_memory { self.start_of(id, alignment, region, is_thread_zeros) } else { 0 };
        let size = self.layout.extents[id].size;
        self.layout.extents[id] = Extent { address, load_address: address, offset: 0, size, alignment, filler };

        self.dot = Value { number: address, output: if output.is_present { Some(id) } else { outside.output } };
        let forced = output.rule.and_then(|rule| rule.member_alignment.as_ref()).map(|it| self.power_of_two(it));
        for item in items {
            match item {
                Item::Command(command) => self.execute(command, Some(id)),
                Item::Members(members) => self.place_members(address, members, forced).ok_or_else(|| {
                    Diagnostics::error(format!("section {} does not fit in the address space", show(&output.name)))
                })?,
            }
        }
        self.layout.extents[id].size = self.dot.number.wrapping_sub(address);

        if !is_in_memory || !output.is_present {
            self.dot = outside;
        } else if is_thread_zeros {
            // Each thread has its own copy of `.tbss`, so it takes no room here.
            let is_first = self.thread_end.replace(self.dot.number).is_none();
            self.dot.number = if is_first { address } else { outside.number };
        } else {
            self.thread_end = None;
            self.place_in_regions(id, region);
        }
        Ok(())
    }

    fn place_members(&mut self, start: u64, members: &mut [Member], forced_alignment: Option<u64>) -> Option<()> {
        let mut dot = self.dot.number;
        for member in members {
            let is_later_part = matches!(member.source, MemberSource::Table(_, 1..));
            let alignment = forced_alignment.filter(|_| !is_later_part).unwrap_or(1 << member.alignment_bits);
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
    fn place_own(&mut self, member: &mut Member, address: u64) {
        let options = self.plan.link.options;
        if member.source == MemberSource::Table(Table::RelroPadding, 0) {
            let page = options.layout.common_page_size.unwrap_or(4096).clamp(1, page_size(options));
            member.size = align_up(address, page).wrapping_sub(address);
        }
        match member.source {
            MemberSource::Table(table, 0) => self.layout.tables[table as usize] = (address, member.size),
            MemberSource::Table(table, _) => self.layout.tables[table as usize].1 += member.size,
            MemberSource::Pool(pool) => self.layout.pools[pool as usize] = address,
            MemberSource::Data(index) => {
                self.dot.number = address;
                self.layout.data[index as usize] = self.number(self.outputs.data[index as usize]);
            }
            _ => {}
        }
    }

    fn power_of_two(&mut self, expression: &Expression) -> u64 {
        let alignment = self.number(expression).max(1);
        if alignment.is_power_of_two() {
            return alignment;
        }
        self.problems.add_error(format!("{}: alignment must be power of 2, not {alignment}", self.location));
        1
    }

    fn alignment_of(&mut self, id: OutputId) -> u64 {
        let (outputs, output) = (self.outputs, &self.outputs.list[id]);
        let stated = output.rule.and_then(|rule| rule.alignment.as_ref()).map_or(1, |it| self.power_of_two(it));
        // The block of thread-local data must start as aligned as any part of it.
        let blocks = || outputs.allocated().filter(|&other| outputs.list[other].has(elf::SHF_TLS));
        let is_first_block = output.has(elf::SHF_TLS) && blocks().next() == Some(id);
        let of_block = is_first_block
            .then(|| blocks().map(|it| outputs.list[it].shape.alignment.max(self.layout.extents[it].alignment)).max());
        output.shape.alignment.max(stated).max(of_block.flatten().unwrap_or(1))
    }

    fn filler_of(&mut self, output: &Output<'_>) -> [u8; 4] {
        match output.rule.and_then(|rule| rule.fill.as_ref()) {
            Some(fill) => (self.number(fill) as u32).to_be_bytes(),
            // The pieces of these run into each other, gaps and all.
            None if self.plan.target.is_host() && matches!(&output.name[..], b".init" | b".fini") => [0x90; 4],
            None if output.has(elf::SHF_EXECINSTR) => self.plan.target.code_filler,
            None => [0; 4],
        }
    }

    fn start_of(&mut self, id: OutputId, alignment: u64, region: Option<usize>, is_thread_zeros: bool) -> u64 {
        let (options, output) = (self.plan.link.options, &self.outputs.list[id]);
        if let Some(address) = options.section_start(&output.name) {
            return address;
        }
        if let Some(address) = output.rule.and_then(|rule| rule.address.as_ref()) {
            return self.number(address);
        }
        let dot = region.map_or(self.dot.number, |region| self.layout.regions[region][2]);
        let mut loads = self.layout.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD);
        let (page, before) =
            (page_size(options), loads.clone().take_while(|segment| segment.outputs.first() != Some(&id)).last());
        let dot = match (before, loads.find(|segment| segment.outputs.first() == Some(&id))) {
            (Some(before), Some(own)) if !options.script.has_sections => {
                let changes_code = (before.flags.0 ^ own.flags.0) & elf::PF_X.0 != 0;
                let separation = options.layout.separation;
                let is_apart = separation == Separation::All || (separation == Separation::Code && changes_code);
                // A new page in memory, but the same one in the file.
                align_up(dot, page).wrapping_add(if is_apart || Some(id) == self.outputs.tail { 0 } else { dot % page })
            }
            _ => self.thread_end.filter(|_| is_thread_zeros).unwrap_or(dot),
        };
        align_up(dot, alignment)
    }

    fn evaluate_segment_rules(&mut self) {
        for (index, rule) in self.plan.link.options.script.segments.iter().enumerate().take(self.layout.segments.len())
        {
            if let Some(flags) = &rule.flags {
                self.layout.segments[index].flags = elf::ProgramFlags(self.number(flags) as u32);
            }
            self.layout.segments[index].stated_load_address = rule.load_address.as_ref().map(|it| self.number(it));
        }
    }
}
