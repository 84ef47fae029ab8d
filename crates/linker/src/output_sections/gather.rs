//! Collects the live sections of each bin in link order, and after them the synthetic sections.

use std::num::NonZero;
use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::section::{BinContents, LinkPosition, MemberSource, SectionMember};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, HeaderFields, LE, show};
use crate::base::ids::{BinId, IdVec, SectionId};
use crate::base::parallel::{runs_by_weight, task};
use crate::base::prefetch;
use crate::plan::Plan;
use crate::sections::SectionRole;
use crate::synthetic::{ReservedExtent, SectionAttributes, SyntheticSection};

/// How many sections ahead headers are fetched from memory.
const AHEAD: usize = 12;

const NOT_COPIED_WHOLE: SectionRole =
    SectionRole::MERGED.union(SectionRole::TAIL).union(SectionRole::EH_FRAME).union(SectionRole::REVERSED);

/// Members of one bin that one task found.
struct MemberRun {
    bin: BinId,
    members: Vec<SectionMember>,
    attributes: SectionAttributes,
    position: LinkPosition,
}

impl BinContents {
    fn add(&mut self, run: MemberRun) {
        self.attributes = Some(self.attributes.map_or(run.attributes, |attributes| attributes.join(run.attributes)));
        self.position = self.position.min(run.position);
        self.runs.push(run.members);
    }
}

pub(super) fn run(plan: &Plan<'_>, diagnostics: &mut Diagnostics) -> IdVec<BinId, BinContents> {
    let objects = &plan.link.resolution.objects;
    let tasks = runs_by_weight(objects.len(), 1 << 15, |index| plan.sections.of_file[objects[index]].sections.len());
    let from_inputs: Vec<Vec<MemberRun>> =
        tasks.into_par_iter().map(|positions| from_objects(plan, positions)).collect();
    let mut from_synthetic = Vec::new();
    for &synthetic in SyntheticSection::ALL {
        if let Some(run) = run_of_synthetic(plan, synthetic, diagnostics) {
            from_synthetic.push((synthetic, run));
        }
    }
    // Synthetic sections can add bins, so the list is taken only now.
    let mut bins: IdVec<BinId, BinContents> =
        plan.sections.bins.list().iter().map(|_| BinContents::default()).collect();
    for run in from_inputs.into_iter().flatten() {
        bins[run.bin].add(run);
    }
    for (synthetic, run) in from_synthetic {
        bins[run.bin].synthetic.push(synthetic);
        bins[run.bin].add(run);
    }
    for (index, group) in (0..).zip(&plan.synthetic.reserved.common_groups) {
        let ReservedExtent { size, alignment } = group.extent;
        let attributes = SectionAttributes { alignment, ..SyntheticSection::Commons.attributes(plan.link.options) };
        let members = vec![SectionMember::new(MemberSource::Commons(index), size, alignment)];
        let position = LinkPosition::Synthetic(SyntheticSection::Commons);
        bins[group.bin].add(MemberRun { bin: group.bin, members, attributes, position });
    }
    bins
}

fn from_objects(plan: &Plan<'_>, positions: Range<usize>) -> Vec<MemberRun> {
    let _span = task();
    let mut runs = Vec::new();
    let mut index_of_bin = HashMap::new();
    for position in positions {
        let file = plan.link.resolution.objects[position];
        let headers = plan.link.files[file].object.headers;
        let sections = &plan.sections.of_file[file].sections;
        let live = plan.marks.live_indexes(file);
        let prefetch = |&index: &u32| {
            prefetch::value(&headers[index as usize]);
            prefetch::value(&headers[index as usize].sh_entsize);
            prefetch::value(&sections[index as usize]);
        };
        live.iter().take(AHEAD).for_each(prefetch);
        for (turn, &index) in live.iter().enumerate() {
            if let Some(later) = live.get(turn + AHEAD) {
                prefetch(later);
            }
            let index = index as usize;
            let section = &sections[index];
            let Some((member, attributes)) = member(plan, SectionId::new(file, index), section.role) else { continue };
            let run = *index_of_bin.entry(section.bin).or_insert_with(|| {
                let position = LinkPosition::Input(position, index);
                runs.push(MemberRun { bin: section.bin, members: Vec::new(), attributes, position });
                runs.len() - 1
            });
            let run = &mut runs[run];
            run.members.push(member);
            run.attributes = run.attributes.join(attributes);
        }
    }
    runs
}

#[inline]
fn member(plan: &Plan<'_>, id: SectionId, role: SectionRole) -> Option<(SectionMember, SectionAttributes)> {
    let object = &plan.link.files[id.file].object;
    let header = plan.link.header(id);
    let size = object.unpacked_size(header);
    let alignment = object.alignment(header);
    let flags = if role.contains(SectionRole::WRITABLE) { header.flags() | elf::SHF_WRITE } else { header.flags() };
    let attributes = SectionAttributes { kind: header.kind(), flags, alignment, entry_size: header.entry_size() };
    let (source, size) = if !role.intersects(NOT_COPIED_WHOLE) {
        (MemberSource::Section(id), size)
    } else if role.contains(SectionRole::MERGED) {
        let number = plan.merged.pieces(id.file, plan.sections[id].side_index).pool;
        let pool = &plan.merged.pools[number as usize];
        if pool.first != id {
            return None;
        }
        (MemberSource::Pool(number), pool.size)
    } else if role.contains(SectionRole::TAIL) {
        (MemberSource::Payload(id), size)
    } else if role.contains(SectionRole::REVERSED) {
        let pointers = plan.sections.of_file[id.file].relocations(object, id.index as usize).len();
        (MemberSource::Section(id), 8 * pointers as u64)
    } else if plan.link.options.is_relocatable() {
        (MemberSource::Section(id), size)
    } else {
        // The records of an `.eh_frame` go to the synthetic one.
        return None;
    };
    let mut member = SectionMember::new(source, size, alignment);
    if role & (NOT_COPIED_WHOLE | SectionRole::ALLOCATED) == SectionRole::ALLOCATED
        && header.kind() != elf::SHT_NOBITS
        && !header.has(elf::SHF_COMPRESSED)
        && !plan.link.options.is_relocatable()
    {
        member.plain_contents = u32::try_from(header.sh_offset.get(LE)).ok().and_then(NonZero::new);
    }
    Some((member, attributes))
}

fn run_of_synthetic(plan: &Plan<'_>, synthetic: SyntheticSection, diagnostics: &mut Diagnostics) -> Option<MemberRun> {
    let sizes = plan.synthetic.part_sizes(synthetic, plan.link);
    if sizes.is_empty() {
        return None;
    }
    let name = synthetic.name(plan.link.options);
    let mut attributes = synthetic.attributes(plan.link.options);
    if let Some(extent) = plan.synthetic.reserved.extent(synthetic) {
        attributes.alignment = extent.alignment;
    }
    let known_as: &[u8] = match synthetic {
        SyntheticSection::Commons => b"COMMON",
        SyntheticSection::LargeCommons => b"LARGE_COMMON",
        _ => name,
    };
    let Some(bin) = plan.sections.bins.for_synthetic(known_as, name, attributes.flags.without(elf::SHF_INFO_LINK))
    else {
        // An image that uses no library can relocate itself, as a kernel does.
        let is_unread = synthetic.is_loader_table() && plan.link.resolution.libraries.is_empty();
        if !synthetic.is_optional() && !is_unread {
            diagnostics.add_error(format!("discarding {} section is not allowed: the output needs it", show(known_as)));
        }
        return None;
    };
    let mut members = Vec::new();
    for (part, size) in (0..).zip(sizes) {
        let alignment = if part == 0 { attributes.alignment } else { 1 };
        members.push(SectionMember::new(MemberSource::Synthetic(synthetic, part), size, alignment));
    }
    Some(MemberRun { bin, members, attributes, position: LinkPosition::Synthetic(synthetic) })
}
