//! Sections that live or die with others: those with `SHF_LINK_ORDER`, and some members of groups.

use super::{FileSections, Role};
use crate::elf::{self, HeaderFields};
use crate::files::Object;

pub(super) fn tie_dependents(object: &Object<'_>, result: &mut FileSections) {
    let FileSections { sections, dependents, .. } = result;
    for (index, header) in object.headers.iter().enumerate() {
        if header.has(elf::SHF_LINK_ORDER) && (1..sections.len()).contains(&header.link()) {
            dependents.push((header.link() as u32, index as u32));
            if !header.has(elf::SHF_GNU_RETAIN) || !sections[header.link()].role.contains(Role::PLACED) {
                sections[index].role -= Role::ROOT;
            }
        }
    }
    for group in &object.groups {
        let placed = group.members().filter(|&member| sections[member].role.contains(Role::PLACED));
        // Code and data are found by their relocations. Nothing refers to notes, debug information, or the
        // tables that `__start_` symbols bound, so a group with any of those is kept whole.
        let is_unreferenced = |&member: &usize| {
            let header = &object.headers[member];
            !header.has(elf::SHF_ALLOC)
                || header.kind() == elf::SHT_NOTE
                || !object.name_onward(header).starts_with(b".")
        };
        let is_plain_code = |member: &usize| sections[*member].role.contains(Role::CODE);
        if !placed.clone().any(|member| !is_plain_code(&member) && is_unreferenced(&member))
            || !placed.clone().any(|member| sections[member].role.contains(Role::ALLOCATED))
        {
            continue;
        }
        let ring: Vec<usize> = placed.collect();
        dependents.extend(ring.iter().zip(ring.iter().cycle().skip(1)).map(|(&one, &next)| (one as u32, next as u32)));
        let is_kept_anyway =
            ring.iter().any(|member| sections[*member].role.contains(Role::ROOT) && !is_unreferenced(member));
        let has_others = ring.iter().any(|member| !is_unreferenced(member));
        if has_others && !is_kept_anyway {
            let collectable = ring.iter().filter(|&&member| !object.headers[member].has(elf::SHF_GNU_RETAIN));
            collectable.for_each(|&member| sections[member].role -= Role::ROOT);
        }
    }
    dependents.sort_unstable();
    dependents.iter().for_each(|&(parent, _)| sections[parent as usize].role |= Role::HAS_DEPENDENTS);
}
