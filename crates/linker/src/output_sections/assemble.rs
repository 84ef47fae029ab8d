//! Makes output sections of the bins: first those that scripts describe, then the orphans.

use super::list::OutputSections;
use super::section::{BinContents, LinkPosition, MemberSource, OutputSection, SectionLink, SectionMember, SectionStep};
use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{self, HeaderFields, show};
use crate::base::ids::{BinId, Id, IdVec, OutputSectionId, SectionId};
use crate::plan::Plan;
use crate::script::{OutputSectionDescription, ScriptCommand};
use crate::sections::{Bin, BinDistinction};
use crate::synthetic::SectionAttributes;

impl<'a> OutputSections<'a> {
    /// The ids of these sections equal the indexes of their descriptions.
    pub(super) fn add_described(
        &mut self,
        plan: &Plan<'a>,
        description: &'a OutputSectionDescription,
        bins: &mut IdVec<BinId, BinContents>,
    ) {
        let blank = SectionAttributes { kind: elf::SHT_PROGBITS, flags: elf::SHF_ALLOC, alignment: 1, entry_size: 0 };
        let id = self
            .list
            .add(OutputSection { description: Some(description), ..OutputSection::new(&description.name[..], blank) });
        if description.is_discard() {
            return;
        }
        for command in &description.commands {
            match command {
                ScriptCommand::Inputs(index) => {
                    let bin = BinId::new(*index);
                    self.fill(id, bin, std::mem::take(&mut bins[bin]));
                }
                ScriptCommand::Data(width, value) => {
                    let member = SectionMember::new(MemberSource::Data(self.data.len() as u32), (*width).into(), 1);
                    self.data.push(value);
                    self.list[id].items.push(SectionStep::Members(vec![member]));
                    self.list[id].is_present = true;
                }
                _ => {
                    if let ScriptCommand::Assign(index) = command
                        && plan.link.options.script.assignments[*index].is_to_dot()
                    {
                        self.list[id].is_present = true;
                    }
                    self.list[id].items.push(SectionStep::Command(command));
                }
            }
        }
        if self.named(&description.name).is_none_or(|earlier| !self.list[earlier].is_present) {
            self.by_name.insert(&description.name, id);
        }
    }

    fn fill(&mut self, output: OutputSectionId, bin: BinId, contents: BinContents) {
        self.of_bin[bin] = Some(output);
        self.of_synthetic.extend(contents.synthetic.iter().map(|&synthetic| (synthetic, output)));
        self.list[output].add(contents);
    }

    pub(super) fn add_orphans(
        &mut self,
        plan: &Plan<'a>,
        bins: IdVec<BinId, BinContents>,
        diagnostics: &mut Diagnostics,
    ) {
        let options = plan.link.options;
        let all = bins.ids().zip(plan.sections.bins.list()).zip(bins);
        let mut orphans: Vec<_> = all.filter(|(_, contents)| contents.attributes.is_some()).collect();
        orphans.sort_unstable_by_key(|(_, contents)| contents.position);
        for ((id, bin), contents) in orphans {
            let (Bin::Named(name, distinction), Some(attributes)) = (bin, contents.attributes) else { continue };
            if options.script.has_sections && options.checks.orphans != Policy::Ignore {
                for section in contents.runs.iter().flatten().filter_map(|member| member.source.section(plan)) {
                    let message = format!("{} is being placed in '{}'", plan.link.describe(section), show(name));
                    diagnostics.add(options.checks.orphans, message);
                }
            }
            // An orphan joins a script's section of its name.
            let output = match self.named(name) {
                Some(output) if self.list[output].description.is_some() && distinction == BinDistinction::None => {
                    output
                }
                _ => self.list.add(OutputSection::new(name, attributes)),
            };
            self.by_name.entry(name).or_insert(output);
            self.fill(output, id, contents);
        }
    }

    /// Applies what scripts and options say over what the members do.
    pub(super) fn settle_attributes(&mut self, plan: &Plan<'a>) {
        let options = plan.link.options;
        let keeps_groups = options.is_relocatable() && !options.sections.force_group_allocation;
        let mut inherited = elf::SHF_ALLOC;
        for output in self.list.iter_mut() {
            output.relation = relation_of(plan, output);
            let attributes = &mut output.attributes;
            if output.position == LinkPosition::Nowhere {
                // Like its neighbour, so that it starts no segment of its own.
                attributes.flags = inherited;
            }
            inherited = attributes.flags & (elf::SHF_ALLOC | elf::SHF_WRITE);
            attributes.flags.remove(elf::SHF_COMPRESSED);
            if !options.is_relocatable() {
                attributes.flags.remove(elf::SHF_GNU_RETAIN);
            }
            if !keeps_groups {
                attributes.flags.remove(elf::SHF_GROUP);
            }
            match &output.name[..] {
                b".init_array" => attributes.kind = elf::SHT_INIT_ARRAY,
                b".fini_array" => attributes.kind = elf::SHT_FINI_ARRAY,
                // GNU ld goes by the name for a note that a script writes out word by word.
                name if options.is_gnu() && output.position == LinkPosition::Nowhere && name.starts_with(b".note") => {
                    attributes.kind = elf::SHT_NOTE;
                }
                _ => {}
            }
            if let Some(description) = output.description {
                attributes.kind = description.kind.unwrap_or(attributes.kind);
                if description.is_read_only {
                    attributes.flags.remove(elf::SHF_WRITE);
                }
                if description.is_unallocated {
                    attributes.flags.remove(elf::SHF_ALLOC);
                }
            }
        }
    }
}

fn relation_of(plan: &Plan<'_>, output: &OutputSection<'_>) -> SectionLink {
    if let Some(first) = output.members().next()
        && let MemberSource::Synthetic(synthetic, _) = first.source
    {
        return SectionLink::Synthetic(synthetic);
    }
    if output.has(elf::SHF_LINK_ORDER) {
        for member in output.members() {
            if let MemberSource::Section(section) = member.source
                && plan.link.header(section).has(elf::SHF_LINK_ORDER)
            {
                return SectionLink::Follows(SectionId::new(section.file, plan.link.header(section).link()));
            }
        }
    }
    SectionLink::None
}
