//! The output sections that only `-r` and `--emit-relocs` have: relocation sections, and groups.

use hashbrown::HashMap;

use super::list::OutputSections;
use super::section::{LayoutStep, MemberSource, OutputSection, RelocatedMember, SectionLink, SectionMember};
use crate::base::elf::{self, Rela, RelocationFields, SectionFlags};
use crate::base::ids::{FileId, OutputSectionId, SectionId};
use crate::plan::Plan;
use crate::synthetic::{PlacedRecord, SectionAttributes, SyntheticSection};

/// An input relocation that the output passes on.
pub(crate) struct KeptRelocation<'p> {
    pub file: FileId,
    /// From the start of its input section, or of the output's `.eh_frame`.
    pub offset: u64,
    pub relocation: &'p Rela,
}

pub(super) fn add(plan: &Plan<'_>, outputs: &mut OutputSections<'_>) {
    let options = plan.link.options;
    if !options.keeps_relocations() {
        return;
    }
    let mut relocations_of = HashMap::new();
    for step in std::mem::take(&mut outputs.steps) {
        let relocated = step.output();
        outputs.steps.push(step);
        if let Some(relocated) = relocated
            && let Some(section) = relocation_section(plan, relocated, &outputs.list[relocated])
        {
            let id = outputs.list.add(section);
            relocations_of.insert(relocated, id);
            outputs.steps.push(LayoutStep::Output(id));
        }
    }
    if options.is_relocatable() && !options.sections.force_group_allocation {
        add_groups(plan, outputs, &relocations_of);
    }
}

fn relocation_section<'a>(
    plan: &Plan<'_>,
    id: OutputSectionId,
    relocated: &OutputSection<'_>,
) -> Option<OutputSection<'a>> {
    let mut members = Vec::new();
    for member in relocated.members() {
        let source = match member.source {
            MemberSource::Section(section) => RelocatedMember::Section(section),
            MemberSource::Synthetic(SyntheticSection::EhFrame, part) => RelocatedMember::EhFrame(part),
            _ => continue,
        };
        let size = kept_relocations(plan, source).len() * size_of::<Rela>();
        if size > 0 {
            members.push(SectionMember::new(MemberSource::RelocationsOf(source), size as u64, 1));
        }
    }
    if members.is_empty() {
        return None;
    }
    let name = [b".rela", &relocated.name[..]].concat();
    let flags = elf::SHF_INFO_LINK | (relocated.attributes.flags & elf::SHF_GROUP);
    let attributes =
        SectionAttributes { kind: elf::SHT_RELA, flags, alignment: 8, entry_size: size_of::<Rela>() as u64 };
    Some(OutputSection::new(name, attributes).with_members(members, SectionLink::RelocationsOf(id)))
}

fn add_groups(
    plan: &Plan<'_>,
    outputs: &mut OutputSections<'_>,
    relocations_of: &HashMap<OutputSectionId, OutputSectionId>,
) {
    let attributes = SectionAttributes { kind: elf::SHT_GROUP, flags: SectionFlags(0), alignment: 4, entry_size: 4 };
    let mut steps = Vec::new();
    for &file in &plan.link.resolution.objects {
        // A `--just-symbols` file gives no sections.
        if plan.sections.of_file[file].sections.is_empty() {
            continue;
        }
        for group in &plan.link.files[file].object.groups {
            let mut members = Vec::new();
            for section in group.members().map(|index| SectionId::new(file, index)) {
                if plan.marks.is_live(section)
                    && let Some(output) = outputs.of_bin[plan.sections[section].bin]
                {
                    members.push(output);
                    members.extend(relocations_of.get(&output));
                }
            }
            if members.is_empty() {
                continue;
            }
            let section = SectionId { file, index: group.section };
            let contents = SectionMember::new(MemberSource::Group, 4 + 4 * members.len() as u64, 1);
            let output = OutputSection::new(&b".group"[..], attributes)
                .with_members(vec![contents], SectionLink::Group(section, members));
            let id = outputs.list.add(output);
            outputs.of_group.insert(section, id);
            steps.push(LayoutStep::Output(id));
        }
    }
    // A group's header must come before those of its members.
    outputs.steps.splice(0..0, steps);
}

/// The relocations that a member passes on.
pub(crate) fn kept_relocations<'p>(plan: &'p Plan<'_>, source: RelocatedMember) -> Vec<KeptRelocation<'p>> {
    let mut kept = Vec::new();
    match source {
        RelocatedMember::Section(section) => {
            for relocation in plan.scanner().in_file(section.file).relocations(section.index) {
                kept.push(KeptRelocation { file: section.file, offset: relocation.offset(), relocation });
            }
        }
        RelocatedMember::EhFrame(part) => {
            let Some(part) = plan.synthetic.eh_frame.parts.get(part as usize) else { return kept };
            let scanner = plan.scanner().in_file(part.file);
            for PlacedRecord { record, offset, .. } in part.records(&scanner, &plan.marks) {
                for relocation in &scanner.relocations(record.section)[record.relocations()] {
                    let offset = offset + relocation.offset() - u64::from(record.offset);
                    kept.push(KeptRelocation { file: part.file, offset, relocation });
                }
            }
        }
    }
    kept
}
