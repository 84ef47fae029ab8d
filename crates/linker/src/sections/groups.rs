//! Sections that live or die with others: those with `SHF_LINK_ORDER`, and the members of a group.

use super::input_section::{FileSections, Role};
use crate::base::elf::{self, HeaderFields};
use crate::elf_file::Object;

pub(super) fn tie_dependents(object: &Object<'_>, collects: bool, result: &mut FileSections) {
    let FileSections { sections, dependents, .. } = result;
    for (index, header) in object.headers.iter().enumerate() {
        if header.has(elf::SHF_LINK_ORDER) && (1..sections.len()).contains(&header.link()) {
            dependents.push((header.link() as u32, index as u32));
            if !header.has(elf::SHF_GNU_RETAIN) || !sections[header.link()].role.contains(Role::PLACED) {
                sections[index].role -= Role::ROOT;
            }
        }
    }
    for group in object.groups.iter().filter(|_| collects) {
        let placed = group.members().filter(|&member| sections[member].role.contains(Role::PLACED));
        if placed.clone().nth(1).is_none()
            || !placed.clone().any(|member| sections[member].role.contains(Role::ALLOCATED))
        {
            continue;
        }
        let ring: Vec<usize> = placed.collect();
        dependents.extend(ring.iter().zip(ring.iter().cycle().skip(1)).map(|(&one, &next)| (one as u32, next as u32)));
        // Notes and debug information are roots only outside a group.
        for (member, header) in ring.into_iter().map(|member| (member, &object.headers[member])) {
            if (!header.has(elf::SHF_ALLOC) || header.kind() == elf::SHT_NOTE) && !header.has(elf::SHF_GNU_RETAIN) {
                sections[member].role -= Role::ROOT;
            }
        }
    }
    dependents.sort_unstable();
    dependents.iter().for_each(|&(parent, _)| sections[parent as usize].role |= Role::HAS_DEPENDENTS);
}
