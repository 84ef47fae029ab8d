//! Sections that live or die with others: those with `SHF_LINK_ORDER`, and the members of a group.

use super::input_section::{FileSections, SectionRole};
use crate::base::elf::{self, HeaderFields};
use crate::elf_file::{ObjectFile, SectionGroup};

/// `followers` are the sections with `SHF_LINK_ORDER`.
pub(super) fn tie_dependents(
    object: &ObjectFile<'_>,
    followers: &[usize],
    gc_sections: bool,
    result: &mut FileSections,
) {
    let FileSections { sections, dependents, .. } = result;
    for &index in followers {
        let header = &object.headers[index];
        if (1..sections.len()).contains(&header.link()) {
            dependents.push((header.link() as u32, index as u32));
            if !header.has(elf::SHF_GNU_RETAIN) || !sections[header.link()].role.contains(SectionRole::PLACED) {
                sections[index].role -= SectionRole::ROOT;
            }
        }
    }
    if gc_sections {
        for group in &object.groups {
            tie_group(object, group, result);
        }
    }
    result.dependents.sort_unstable();
    for &(parent, _) in &result.dependents {
        result.sections[parent as usize].role |= SectionRole::HAS_DEPENDENTS;
    }
}

/// Makes each member depend on the one before it, in a ring, so that any that is live keeps them all.
fn tie_group(object: &ObjectFile<'_>, group: &SectionGroup<'_>, result: &mut FileSections) {
    let FileSections { sections, dependents, .. } = result;
    let placed = group.members().filter(|&member| sections[member].role.contains(SectionRole::PLACED));
    let has_several = placed.clone().nth(1).is_some();
    if !has_several || !placed.clone().any(|member| sections[member].role.contains(SectionRole::ALLOCATED)) {
        return;
    }
    let ring: Vec<usize> = placed.collect();
    for (position, &member) in ring.iter().enumerate() {
        let next = ring[(position + 1) % ring.len()];
        dependents.push((member as u32, next as u32));
        // Notes and debug information are roots only outside a group.
        let header = &object.headers[member];
        if (!header.has(elf::SHF_ALLOC) || header.kind() == elf::SHT_NOTE) && !header.has(elf::SHF_GNU_RETAIN) {
            sections[member].role -= SectionRole::ROOT;
        }
    }
}
