//! Makes output sections of the bins: first those that scripts describe, then the orphans.

use super::list::Outputs;
use super::section::{BinContents, Item, Member, MemberSource, Output, Position, Relation};
use crate::base::diagnostics::{Diagnostics, Policy};
use crate::base::elf::{self, HeaderFields, SectionFlags, show};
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
        for command in rule.commands.iter().filter(|_| !rule.is_discard()) {
            match command {
                Command::Inputs(index) => {
                    self.fill(id, BinId::new(*index), std::mem::take(&mut bins[BinId::new(*index)]))
                }
                Command::Data(width, value) => {
                    let member = Member::new(MemberSource::Data(self.data.len() as u32), (*width).into(), 1);
                    self.data.push(value);
                    self.list[id].items.push(Item::Members(vec![member]));
                    self.list[id].is_present = true;
                }
                _ => {
                    let assignments = &plan.link.options.script.assignments;
                    self.list[id].is_present |=
                        matches!(command, Command::Assign(index) if assignments[*index].is_to_dot());
                    self.list[id].items.push(Item::Command(command));
                }
            }
        }
        if !rule.is_discard() && self.named(&rule.name).is_none_or(|earlier| !self.list[earlier].is_present) {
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
                    found.add(
                        options.checks.orphans,
                        format!("{} is being placed in '{}'", plan.link.describe(section), show(name)),
                    );
                }
            }
            let described =
                self.named(name).filter(|&output| self.list[output].rule.is_some() && distinction == Distinction::None);
            let output = described.unwrap_or_else(|| self.list.add(Output::new(name, shape)));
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
            let followed = |member: &Member| {
                let MemberSource::Section(section) = member.source else { return None };
                let header = plan.link.header(section);
                header.has(elf::SHF_LINK_ORDER).then(|| SectionId::new(section.file, header.link()))
            };
            let first = output.members().next().map(|member| member.source);
            let leader = output.has(elf::SHF_LINK_ORDER).then(|| output.members().find_map(followed)).flatten();
            output.relation = match first {
                Some(MemberSource::Table(table, _)) => Relation::Table(table),
                _ => leader.map_or(Relation::None, Relation::Follows),
            };
            let shape = &mut output.shape;
            if output.position == Position::Nowhere {
                // Like its neighbour, so that it starts no segment of its own.
                shape.flags = inherited;
            }
            inherited = shape.flags & (elf::SHF_ALLOC | elf::SHF_WRITE);
            shape.flags.remove(if options.is_relocatable() { SectionFlags(0) } else { elf::SHF_GNU_RETAIN });
            shape.flags.remove(if keeps_groups { elf::SHF_COMPRESSED } else { elf::SHF_COMPRESSED | elf::SHF_GROUP });
            match &output.name[..] {
                b".init_array" => shape.kind = elf::SHT_INIT_ARRAY,
                b".fini_array" => shape.kind = elf::SHT_FINI_ARRAY,
                _ => {}
            }
            if let Some(rule) = output.rule {
                shape.kind = rule.kind.unwrap_or(shape.kind);
                shape.flags.remove(if rule.is_unallocated { elf::SHF_ALLOC } else { SectionFlags(0) });
            }
        }
    }
}
