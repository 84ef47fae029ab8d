//! Makes output sections of the bins: first those that scripts describe, then the orphans.

use super::list::Outputs;
use super::section::{BinContents, Item, Member, MemberSource, Output, Position, Relation};
use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{self, HeaderFields, show};
use crate::base::ids::{BinId, Id, IdVec, OutputId, SectionId};
use crate::plan::Plan;
use crate::script::{Command, OutputRule};
use crate::sections::{Bin, Distinction};
use crate::synthetic::Shape;

impl<'a> Outputs<'a> {
    /// The ids of these sections equal the indexes of their rules.
    pub(super) fn add_described(
        &mut self,
        plan: &Plan<'a>,
        rule: &'a OutputRule,
        bins: &mut IdVec<BinId, BinContents>,
    ) {
        let blank = Shape { kind: elf::SHT_PROGBITS, flags: elf::SHF_ALLOC, alignment: 1, entry_size: 0 };
        let id = self.list.add(Output { rule: Some(rule), ..Output::new(&rule.name[..], blank) });
        if rule.is_discard() {
            return;
        }
        for command in &rule.commands {
            match command {
                Command::Inputs(index) => {
                    let bin = BinId::new(*index);
                    self.fill(id, bin, std::mem::take(&mut bins[bin]));
                }
                Command::Data(width, value) => {
                    let member = Member::new(MemberSource::Data(self.data.len() as u32), (*width).into(), 1);
                    self.data.push(value);
                    self.list[id].items.push(Item::Members(vec![member]));
                    self.list[id].is_present = true;
                }
                _ => {
                    if let Command::Assign(index) = command
                        && plan.link.options.script.assignments[*index].is_to_dot()
                    {
                        self.list[id].is_present = true;
                    }
                    self.list[id].items.push(Item::Command(command));
                }
            }
        }
        if self.named(&rule.name).is_none_or(|earlier| !self.list[earlier].is_present) {
            self.by_name.insert(&rule.name, id);
        }
    }

    fn fill(&mut self, output: OutputId, bin: BinId, contents: BinContents) {
        self.of_bin[bin] = Some(output);
        self.of_table.extend(contents.tables.iter().map(|&table| (table, output)));
        self.list[output].add(contents);
    }

    pub(super) fn add_orphans(&mut self, plan: &Plan<'a>, bins: IdVec<BinId, BinContents>, found: &mut Diagnostics) {
        let options = plan.link.options;
        let all = bins.ids().zip(plan.sections.bins.list()).zip(bins);
        let mut orphans: Vec<_> = all.filter(|(_, contents)| contents.shape.is_some()).collect();
        orphans.sort_unstable_by_key(|(_, contents)| contents.position);
        for ((id, bin), contents) in orphans {
            let (Bin::Named(name, distinction), Some(shape)) = (bin, contents.shape) else { continue };
            if options.script.has_sections && options.checks.orphans != Policy::Ignore {
                for section in contents.runs.iter().flatten().filter_map(|member| member.source.section(plan)) {
                    let message = format!("{} is being placed in '{}'", plan.link.describe(section), show(name));
                    found.add(options.checks.orphans, message);
                }
            }
            // An orphan joins a script's section of its name.
            let output = match self.named(name) {
                Some(output) if self.list[output].rule.is_some() && distinction == Distinction::None => output,
                _ => self.list.add(Output::new(name, shape)),
            };
            self.by_name.entry(name).or_insert(output);
            self.fill(output, id, contents);
        }
    }

    /// Applies what scripts and options say over what the members do.
    pub(super) fn settle_shapes(&mut self, plan: &Plan<'a>) {
        let options = plan.link.options;
        let keeps_groups = options.is_relocatable() && !options.sections.force_group_allocation;
        let mut inherited = elf::SHF_ALLOC;
        for output in self.list.iter_mut() {
            output.relation = relation_of(plan, output);
            let shape = &mut output.shape;
            if output.position == Position::Nowhere {
                // Like its neighbour, so that it starts no segment of its own.
                shape.flags = inherited;
            }
            inherited = shape.flags & (elf::SHF_ALLOC | elf::SHF_WRITE);
            shape.flags.remove(elf::SHF_COMPRESSED);
            if !options.is_relocatable() {
                shape.flags.remove(elf::SHF_GNU_RETAIN);
            }
            if !keeps_groups {
                shape.flags.remove(elf::SHF_GROUP);
            }
            match &output.name[..] {
                b".init_array" => shape.kind = elf::SHT_INIT_ARRAY,
                b".fini_array" => shape.kind = elf::SHT_FINI_ARRAY,
                _ => {}
            }
            if let Some(rule) = output.rule {
                shape.kind = rule.kind.unwrap_or(shape.kind);
                if rule.is_unallocated {
                    shape.flags.remove(elf::SHF_ALLOC);
                }
            }
        }
    }
}

fn relation_of(plan: &Plan<'_>, output: &Output<'_>) -> Relation {
    if let Some(first) = output.members().next()
        && let MemberSource::Table(table, _) = first.source
    {
        return Relation::Table(table);
    }
    if output.has(elf::SHF_LINK_ORDER) {
        for member in output.members() {
            if let MemberSource::Section(section) = member.source
                && plan.link.header(section).has(elf::SHF_LINK_ORDER)
            {
                return Relation::Follows(SectionId::new(section.file, plan.link.header(section).link()));
            }
        }
    }
    Relation::None
}
