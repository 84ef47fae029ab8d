//! Collects the live sections of each bin in link order, and after them the linker's own tables.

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
    let from_inputs: Vec<Vec<(BinId, Run)>> =
        tasks.into_par_iter().map(|positions| from_objects(plan, positions)).collect();
    let from_tables: Vec<_> =
        Table::ALL.iter().filter_map(|&table| Some((table, from_table(plan, table, found)?))).collect();
    let mut bins: IdVec<BinId, BinContents> =
        plan.sections.bins.list().iter().map(|_| BinContents::default()).collect();
    from_inputs.into_iter().flatten().for_each(|(bin, run)| bins[bin].add(run));
    for (table, (bin, run)) in from_tables {
        bins[bin].add(run);
        bins[bin].tables.push(table);
    }
    bins
}

fn from_objects(plan: &Plan<'_>, positions: Range<usize>) -> Vec<(BinId, Run)> {
    let _span = task();
    let (mut runs, mut index_of_bin) = (Vec::<(BinId, Run)>::new(), HashMap::new());
    for position in positions {
        let file = plan.link.resolution.objects[position];
        let sections = plan.sections.of_file[file].sections.iter().zip(plan.marks.live_in(file));
        for (index, (section, _)) in sections.enumerate().filter(|(_, (_, is_live))| *is_live) {
            let Some((member, shape)) = member(plan, SectionId::new(file, index), section.role) else { continue };
            let run = *index_of_bin.entry(section.bin).or_insert_with(|| {
                runs.push((
                    section.bin,
                    Run { members: Vec::new(), shape, position: Position::Input(position, index) },
                ));
                runs.len() - 1
            });
            let run = &mut runs[run].1;
            run.members.push(member);
            run.shape = run.shape.join(shape);
        }
    }
    runs
}

#[inline]
fn member(plan: &Plan<'_>, id: SectionId, role: Role) -> Option<(Member, Shape)> {
    let (object, header) = (&plan.link.files[id.file].object, plan.link.header(id));
    let (size, alignment) = object.extent(header);
    let flags = if role.contains(Role::WRITABLE) { header.flags() | elf::SHF_WRITE } else { header.flags() };
    let shape = Shape { kind: header.kind(), flags, alignment, entry_size: header.entry_size() };
    let (source, size) = if !role.intersects(Role::MERGED | Role::TAIL | Role::UNWIND | Role::REVERSED) {
        (MemberSource::Section(id), size)
    } else if role.contains(Role::MERGED) {
        let number = plan.merged.pieces(id.file, plan.sections[id].detail).pool;
        let pool = Some(&plan.merged.pools[number as usize]).filter(|pool| pool.first == id)?;
        (MemberSource::Pool(number), pool.size)
    } else if role.contains(Role::TAIL) {
        (MemberSource::Payload(id), size)
    } else if role.contains(Role::REVERSED) {
        (
            MemberSource::Section(id),
            8 * plan.sections.of_file[id.file].relocations(object, id.index as usize).len() as u64,
        )
    } else if plan.link.options.is_relocatable() {
        (MemberSource::Section(id), size)
    } else {
        return None;
    };
    Some((Member::new(source, size, alignment), shape))
}

fn from_table(plan: &Plan<'_>, table: Table, found: &mut Diagnostics) -> Option<(BinId, Run)> {
    let sizes = Some(plan.tables.part_sizes(table, plan.link)).filter(|sizes| !sizes.is_empty())?;
    let name = table.name(plan.link.options);
    let mut shape = table.shape(plan.link.options);
    shape.alignment = plan.tables.reserved.extent(table).map_or(shape.alignment, |extent| extent.alignment);
    let known_as = if table == Table::Commons { b"COMMON" } else { name };
    let Some(bin) = plan.sections.bins.for_table(known_as, name, shape.flags.without(elf::SHF_INFO_LINK)) else {
        if !table.is_optional() {
            found.add_error(format!("discarding {} section is not allowed: the output needs it", show(known_as)));
        }
        return None;
    };
    let member =
        |(part, size)| Member::new(MemberSource::Table(table, part), size, if part == 0 { shape.alignment } else { 1 });
    Some((bin, Run { members: (0..).zip(sizes).map(member).collect(), shape, position: Position::Table(table) }))
}
