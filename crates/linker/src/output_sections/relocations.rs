//! The output sections that only `-r` and `--emit-relocs` have: relocation sections, and groups.

use hashbrown::HashMap;

use super::list::Outputs;
use super::section::{Item, Member, MemberSource, Output, Relation, Relocated, Step};
use crate::base::elf::{self, Rela, RelocationFields, SectionFlags};
use crate::base::ids::{FileId, OutputId, SectionId};
use crate::plan::Plan;
use crate::synthetic::{PlacedRecord, Shape, Table};

/// An input relocation that the output passes on.
pub(crate) struct KeptRelocation<'p> {
    pub file: FileId,
    /// From the start of its input section, or of the output's `.eh_frame`.
    pub offset: u64,
    pub relocation: &'p Rela,
}

pub(super) fn add(plan: &Plan<'_>, outputs: &mut Outputs<'_>) {
    let options = plan.link.options;
    if !options.keeps_relocations() {
        return;
    }
    let mut relocations_of = HashMap::new();
    for step in std::mem::take(&mut outputs.steps) {
        let added = if let Step::Output(id) = step {
            relocation_section(plan, id, &outputs.list[id]).map(|it| (id, it))
        } else {
            None
        };
        outputs.steps.push(step);
        if let Some((relocated, output)) = added {
            let id = outputs.list.add(output);
            relocations_of.insert(relocated, id);
            outputs.steps.push(Step::Output(id));
        }
    }
    if options.is_relocatable() && !options.sections.force_group_allocation {
        // A group's header must come before those of its members.
        let groups = groups(plan, outputs, &relocations_of);
        let add = |(section, group)| {
            let id = outputs.list.add(group);
            outputs.of_group.insert(section, id);
            Step::Output(id)
        };
        outputs.steps.splice(0..0, groups.into_iter().map(add));
    }
}

fn relocation_section<'a>(plan: &Plan<'_>, id: OutputId, relocated: &Output<'_>) -> Option<Output<'a>> {
    let member = |member: &Member| {
        let source = match member.source {
            MemberSource::Section(section) => Relocated::Section(section),
            MemberSource::Table(Table::Unwind, part) => Relocated::Unwind(part),
            _ => return None,
        };
        let size = kept_relocations(plan, source).len() * size_of::<Rela>();
        (size > 0).then(|| Member::new(MemberSource::RelocationsOf(source), size as u64, 1))
    };
    let members =
        Some(relocated.members().filter_map(member).collect::<Vec<_>>()).filter(|members| !members.is_empty())?;
    let flags = elf::SHF_INFO_LINK | (relocated.shape.flags & elf::SHF_GROUP);
    let shape = Shape { kind: elf::SHT_RELA, flags, alignment: 8, entry_size: size_of::<Rela>() as u64 };
    let blank = Output::new([b".rela", &relocated.name[..]].concat(), shape);
    Some(Output {
        items: vec![Item::Members(members)],
        relation: Relation::RelocationsOf(id),
        is_present: true,
        ..blank
    })
}

fn groups<'a>(
    plan: &Plan<'_>,
    outputs: &Outputs<'_>,
    relocations_of: &HashMap<OutputId, OutputId>,
) -> Vec<(SectionId, Output<'a>)> {
    let mut groups = Vec::new();
    for &file in plan.link.resolution.objects.iter().filter(|&&file| !plan.sections.of_file[file].sections.is_empty()) {
        for group in &plan.link.files[file].object.groups {
            let live =
                group.members().map(|index| SectionId::new(file, index)).filter(|&section| plan.marks.is_live(section));
            let placed = live.filter_map(|section| outputs.of_bin[plan.sections[section].bin]);
            let members: Vec<OutputId> =
                placed.flat_map(|output| [Some(output), relocations_of.get(&output).copied()]).flatten().collect();
            if !members.is_empty() {
                let items =
                    vec![Item::Members(vec![Member::new(MemberSource::Group, 4 + 4 * members.len() as u64, 1)])];
                let section = SectionId { file, index: group.section };
                let relation = Relation::Group(section, members);
                let shape = Shape { kind: elf::SHT_GROUP, flags: SectionFlags(0), alignment: 4, entry_size: 4 };
                groups.push((
                    section,
                    Output { items, relation, is_present: true, ..Output::new(&b".group"[..], shape) },
                ));
            }
        }
    }
    groups
}

/// The relocations that a member passes on.
pub(crate) fn kept_relocations<'p>(plan: &'p Plan<'_>, source: Relocated) -> Vec<KeptRelocation<'p>> {
    let mut kept = Vec::new();
    match source {
        Relocated::Section(section) => {
            for relocation in plan.rules().in_file(section.file).relocations(section.index) {
                kept.push(KeptRelocation { file: section.file, offset: relocation.offset(), relocation });
            }
        }
        Relocated::Unwind(part) => {
            let Some(part) = plan.tables.unwind.parts.get(part as usize) else { return kept };
            let rules = plan.rules().in_file(part.file);
            for PlacedRecord { record, offset, .. } in part.records(&rules, &plan.marks) {
                for relocation in &rules.relocations(record.section)[record.relocations()] {
                    let offset = offset + relocation.offset() - u64::from(record.offset);
                    kept.push(KeptRelocation { file: part.file, offset, relocation });
                }
            }
        }
    }
    kept
}
