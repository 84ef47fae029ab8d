//! Keeps `SHF_LINK_ORDER` sections in the order of the addresses of those that they follow, which a script can upset.

use super::placement::Layout;
use crate::base::elf::{HeaderFields, SHF_LINK_ORDER};
use crate::base::ids::SectionId;
use crate::output_sections::{OutputSections, SectionMember, SectionStep};
use crate::plan::Plan;

/// Says whether any section moved.
pub(super) fn restore(plan: &Plan<'_>, outputs: &mut OutputSections<'_>, layout: &Layout) -> bool {
    if plan.link.options.is_relocatable() {
        return false;
    }
    // What follows nothing goes last.
    let key = |member: &SectionMember| followed(plan, member).map_or(u64::MAX, |section| layout.section(section));
    let mut has_moved = false;
    for output in outputs.list.iter_mut().filter(|output| output.has(SHF_LINK_ORDER)) {
        for item in &mut output.items {
            if let SectionStep::Members(members) = item
                && !members.is_sorted_by_key(key)
            {
                members.sort_by_key(key);
                has_moved = true;
            }
        }
    }
    has_moved
}

fn followed(plan: &Plan<'_>, member: &SectionMember) -> Option<SectionId> {
    let section = member.source.section(plan)?;
    let header = plan.link.header(section);
    let followed = SectionId::new(section.file, header.link());
    if header.has(SHF_LINK_ORDER) && plan.marks.has_section(followed) && plan.is_kept(followed) {
        Some(followed)
    } else {
        None
    }
}
