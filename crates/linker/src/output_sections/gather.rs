//! Collects the live sections of each bin in link order, and after them the synthetic sections.

use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::section::{BinContents, Member, MemberSource, Position};
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, HeaderFields, show};
use crate::base::ids::{BinId, IdVec, SectionId};
use crate::base::parallel::{runs_by_weight, task};
use crate::plan::Plan;
use crate::sections::Role;
use crate::synthetic::{Shape, Table};

/// Members of one bin that one task found.
struct Run {
    bin: BinId,
    members: Vec<Member>,
    shape: Shape,
    position: Position,
}

impl BinContents {
    fn add(&mut self, run: Run) {
        self.shape = Some(self.shape.map_or(run.shape, |shape| shape.join(run.shape)));
        self.position = self.position.min(run.position);
        self.runs.push(run.members);
    }
}

pub(super) fn run(plan: &Plan<'_>, found: &mut Diagnostics) -> IdVec<BinId, BinContents> {
    let objects = &plan.link.resolution.objects;
    let tasks = runs_by_weight(objects.len(), 1 << 15, |index| plan.sections.of_file[objects[index]].sections.len());
    let from_inputs: Vec<Vec<Run>> = tasks.into_par_iter().map(|positions| from_objects(plan, positions)).collect();
    let mut from_synthetic = Vec::new();
    for &table in Table::ALL {
        if let Some(run) = from_table(plan, table, found) {
            from_synthetic.push((table, run));
        }
    }
    // Synthetic sections can add bins, so the list is taken only now.
    let mut bins: IdVec<BinId, BinContents> =
        plan.sections.bins.list().iter().map(|_| BinContents::default()).collect();
    for run in from_inputs.into_iter().flatten() {
        bins[run.bin].add(run);
    }
    for (table, run) in from_synthetic {
        bins[run.bin].tables.push(table);
        bins[run.bin].add(run);
    }
    bins
}

fn from_objects(plan: &Plan<'_>, positions: Range<usize>) -> Vec<Run> {
    let _span = task();
    let mut runs = Vec::new();
    let mut index_of_bin = HashMap::new();
    for position in positions {
        let file = plan.link.resolution.objects[position];
        let sections = plan.sections.of_file[file].sections.iter().zip(plan.marks.live_in(file));
        for (index, (section, is_live)) in sections.enumerate() {
            if !is_live {
                continue;
            }
            let Some((member, shape)) = member(plan, SectionId::new(file, index), section.role) else { continue };
            let run = *index_of_bin.entry(section.bin).or_insert_with(|| {
                let position = Position::Input(position, index);
                runs.push(Run { bin: section.bin, members: Vec::new(), shape, position });
                runs.len() - 1
            });
            let run = &mut runs[run];
            run.members.push(member);
            run.shape = run.shape.join(shape);
        }
    }
    runs
}

#[inline]
fn member(plan: &Plan<'_>, id: SectionId, role: Role) -> Option<(Member, Shape)> {
    let object = &plan.link.files[id.file].object;
    let header = plan.link.header(id);
    let (size, alignment) = object.extent(header);
    let flags = if role.contains(Role::WRITABLE) { header.flags() | elf::SHF_WRITE } else { header.flags() };
    let shape = Shape { kind: header.kind(), flags, alignment, entry_size: header.entry_size() };
    let (source, size) = if !role.intersects(Role::MERGED | Role::TAIL | Role::UNWIND | Role::REVERSED) {
        (MemberSource::Section(id), size)
    } else if role.contains(Role::MERGED) {
        let number = plan.merged.pieces(id.file, plan.sections[id].detail).pool;
        let pool = &plan.merged.pools[number as usize];
        if pool.first != id {
            return None;
        }
        (MemberSource::Pool(number), pool.size)
    } else if role.contains(Role::TAIL) {
        (MemberSource::Payload(id), size)
    } else if role.contains(Role::REVERSED) {
        let pointers = plan.sections.of_file[id.file].relocations(object, id.index as usize).len();
        (MemberSource::Section(id), 8 * pointers as u64)
    } else if plan.link.options.is_relocatable() {
        (MemberSource::Section(id), size)
    } else {
        // The records of an `.eh_frame` go to the synthetic one.
        return None;
    };
    Some((Member::new(source, size, alignment), shape))
}

fn from_table(plan: &Plan<'_>, table: Table, found: &mut Diagnostics) -> Option<Run> {
    let sizes = plan.tables.part_sizes(table, plan.link);
    if sizes.is_empty() {
        return None;
    }
    let name = table.name(plan.link.options);
    let mut shape = table.shape(plan.link.options);
    if let Some(extent) = plan.tables.reserved.extent(table) {
        shape.alignment = extent.alignment;
    }
    let known_as = if table == Table::Commons { b"COMMON" } else { name };
    let Some(bin) = plan.sections.bins.for_table(known_as, name, shape.flags.without(elf::SHF_INFO_LINK)) else {
        if !table.is_optional() {
            found.add_error(format!("discarding {} section is not allowed: the output needs it", show(known_as)));
        }
        return None;
    };
    let mut members = Vec::new();
    for (part, size) in (0..).zip(sizes) {
        let alignment = if part == 0 { shape.alignment } else { 1 };
        members.push(Member::new(MemberSource::Table(table, part), size, alignment));
    }
    Some(Run { bin, members, shape, position: Position::Table(table) })
}
