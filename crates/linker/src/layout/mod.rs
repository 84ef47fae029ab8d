//! The layout pass: addresses, segments and file offsets, as prefix sums in the order of the outputs.
//!
//! A script can use an address before it is assigned, and the size of `.relr.dyn` depends on addresses. Then the
//! assignment is repeated until nothing moves.

mod addresses;
mod evaluate;
mod image;
mod offsets;
mod placement;
mod regions;
mod relr;
mod segments;
mod standard_symbols;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use object::U64;
use rayon::prelude::*;

pub(crate) use self::image::Image;
pub(crate) use self::placement::Layout;
use self::placement::{Extent, Value, page_size};
pub(crate) use self::segments::Segment;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, LE};
use crate::base::ids::{OutputId, PerSection, SectionId};
use crate::base::parallel::Traced;
use crate::output_sections::{Member, MemberSource, Outputs};
use crate::plan::Plan;
use crate::sections::Payload;
use crate::synthetic::{EhFramePart, Table};

const MAXIMUM_ROUNDS: usize = 16;

impl Layout {
    /// Gives everything its address. [`Self::assign_offsets`] completes the layout.
    pub fn new(
        plan: &Plan<'_>,
        outputs: &mut Outputs<'_>,
        payloads: &[Payload<'_>],
        found: &mut Diagnostics,
    ) -> Result<Self> {
        let _span = tracing::info_span!("layout").entered();
        let zeros = |count: usize| std::iter::repeat_with(AtomicU64::default).take(count).collect();
        let mut layout = Self {
            extents: vec![Extent::default(); outputs.list.len()].into(),
            sections: PerSection(plan.sections.of_file.par_map(|_, file| zeros(file.sections.len()))),
            tables: vec![(0, 0); Table::ALL.len()],
            pools: vec![0; plan.merged.pools.len()],
            moves: payloads.iter().map(|payload| (payload.id.0, payload.moves.clone())).collect(),
            provided: vec![Value::default(); plan.link.resolution.provided.len()],
            data: vec![0; outputs.data.len()],
            ..Self::default()
        };
        resize_members(outputs, payloads);
        let options = plan.link.options;
        let loads_headers = page_size(options) > 1 || options.script.segments.iter().any(|rule| rule.has_headers);
        let mut problems = layout.settle(plan, outputs, loads_headers)?;
        if loads_headers && !layout.place_headers(plan, outputs) {
            problems = layout.settle(plan, outputs, false)?;
        }
        standard_symbols::place(plan, outputs, &mut layout);
        found.append(problems);
        found.check().map(|()| layout)
    }

    /// Gives the problems of the last round, as those of earlier ones may come from addresses not yet known.
    fn settle(&mut self, plan: &Plan<'_>, outputs: &mut Outputs<'_>, loads_headers: bool) -> Result<Diagnostics> {
        let script = &plan.link.options.script;
        let has_packed = outputs.of_table(Table::PackedRelocations).is_some();
        let is_final_at_once =
            !has_packed && script.commands.is_empty() && script.outputs.is_empty() && script.insertions.is_empty();
        self.segments = segments::plan(plan, outputs, loads_headers)?;
        let mut culprit = String::new();
        for _ in 0..MAXIMUM_ROUNDS {
            let before = (self.extents.to_vec(), self.provided.clone(), self.packed_relocations.len());
            let problems = addresses::assign(plan, outputs, self)?;
            self.place_sections(plan, outputs);
            self.place_thread_data(outputs);
            standard_symbols::place(plan, outputs, self);
            if has_packed {
                // It never shrinks, or it could go back and forth for ever. An empty bitmap does nothing.
                self.packed_relocations = relr::pack(plan, self);
                self.packed_relocations.resize(self.packed_relocations.len().max(before.2), U64::new(LE, 1));
                outputs.resize(Table::PackedRelocations, 8 * self.packed_relocations.len() as u64);
            }
            if is_final_at_once
                || before == (self.extents.to_vec(), self.provided.clone(), self.packed_relocations.len())
            {
                return Ok(problems);
            }
            culprit = self.first_moved(plan, outputs, &before.0, &before.1).unwrap_or_default();
        }
        Err(Diagnostics::error(format!(
            "address assignment did not converge in {MAXIMUM_ROUNDS} rounds{culprit}\n\
             >>> a script's values depend on each other in a circle"
        )))
    }

    /// Names a symbol or section that is not where the round before put it.
    fn first_moved(
        &self,
        plan: &Plan<'_>,
        outputs: &Outputs<'_>,
        extents: &[Extent],
        provided: &[Value],
    ) -> Option<String> {
        if let Some(index) = provided.iter().zip(&self.provided).position(|(old, new)| old != new) {
            return Some(format!(
                ": symbol {} keeps changing",
                plan.link.spell_global(plan.link.resolution.provided[index].0)
            ));
        }
        let (id, _) = self.extents.entries().zip(extents).find(|((_, new), old)| new != old)?.0;
        Some(format!(": section {} keeps moving", elf::show(&outputs.list[id].name)))
    }

    fn place_sections(&mut self, plan: &Plan<'_>, outputs: &Outputs<'_>) {
        let runs = outputs.list.entries().flat_map(|(id, output)| output.runs().map(move |run| (id, run)));
        let runs: Vec<(OutputId, &[Member])> = runs.collect();
        runs.par_iter().with_min_len(8).traced().for_each(|&(output, members)| {
            for member in members {
                if let MemberSource::Section(section) | MemberSource::Payload(section) = member.source {
                    self.sections[section].store(self.extents[output].address.wrapping_add(member.offset), Relaxed);
                }
            }
        });
        for pieces in plan.merged.all() {
            self.sections[pieces.section].store(self.pools[pieces.pool as usize], Relaxed);
        }
        for &EhFramePart { file, offset, .. } in &plan.tables.unwind.parts {
            for &index in &plan.sections.of_file[file].unwind.sections {
                self.sections[SectionId { file, index }].store(self.table(Table::Unwind).wrapping_add(offset), Relaxed);
            }
        }
        plan.folded.iter().for_each(|(&section, &twin)| self.sections[section].store(self.section(twin), Relaxed));
    }

    /// On x86-64 the block of thread-local data ends where the thread pointer points.
    fn place_thread_data(&mut self, outputs: &Outputs<'_>) {
        let blocks = outputs.allocated().filter(|&id| outputs.list[id].has(elf::SHF_TLS)).map(|id| self.extents[id]);
        let blocks: Vec<Extent> = blocks.collect();
        if let (Some(first), Some(last)) = (blocks.first(), blocks.last()) {
            (self.tls_start, self.thread_pointer) = (first.address, elf::align_up(last.end(), first.alignment));
        }
    }
}

/// Gives the members that are replaced their new sizes and alignments.
pub(crate) fn resize_members(outputs: &mut Outputs<'_>, payloads: &[Payload<'_>]) {
    let by_section: HashMap<SectionId, &Payload<'_>> = payloads.iter().map(|payload| (payload.id.0, payload)).collect();
    for output in outputs.list.iter_mut().filter(|_| !payloads.is_empty()) {
        let mut alignment = output.shape.alignment;
        for member in output.members_mut() {
            if let MemberSource::Payload(section) = member.source
                && let Some(payload) = by_section.get(&section)
            {
                member.size = payload.pieces.iter().map(|piece| piece.len() as u64).sum();
                member.alignment_bits = payload.alignment.clamp(1, 4096).ilog2() as u8;
                alignment = alignment.max(1 << member.alignment_bits);
            }
        }
        output.shape.alignment = alignment;
    }
}
