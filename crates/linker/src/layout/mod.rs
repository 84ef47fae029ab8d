//! The layout pass: addresses, segments and file offsets, as prefix sums in the order of the output sections.
//!
//! A script can use an address before it is assigned, and the size of `.relr.dyn` depends on addresses. Then the
//! assignment is repeated until nothing moves.

mod addresses;
mod evaluate;
mod hardening;
mod image;
mod link_order;
mod offsets;
mod placement;
mod regions;
mod relr;
mod segments;
mod standard_symbols;
mod symbol_addresses;

use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use object::U64;
use rayon::prelude::*;

pub(crate) use self::image::Image;
pub(crate) use self::placement::Layout;
use self::placement::{ScriptValue, SectionExtent, SyntheticExtent, image_base, page_size};
pub(crate) use self::segments::Segment;
pub(crate) use self::symbol_addresses::{PlainValue, SymbolAddresses};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, LE};
use crate::base::ids::{Id, OutputSectionId, PerSection, SectionId};
use crate::base::parallel::{Traced, defaults};
use crate::output_sections::{MemberSource, OutputSections, SectionMember};
use crate::plan::Plan;
use crate::resolve::{LinkerDefined, SymbolUses};
use crate::sections::Payload;
use crate::synthetic::{EhFramePart, SyntheticSection};

const MAXIMUM_ROUNDS: usize = 16;

impl Layout {
    /// Gives everything its address. [`Self::assign_offsets`] completes the layout.
    pub fn new(
        plan: &Plan<'_>,
        outputs: &mut OutputSections<'_>,
        payloads: &[Payload<'_>],
        diagnostics: &mut Diagnostics,
    ) -> Result<Self> {
        let _span = tracing::info_span!("layout").entered();

        let mut layout = Self {
            extents: vec![SectionExtent::default(); outputs.list.len()].into(),
            sections: PerSection(plan.sections.of_file.par_map(|_, file| defaults(file.sections.len()))),
            synthetic: vec![SyntheticExtent::default(); SyntheticSection::ALL.len()],
            pools: vec![0; plan.merged.pools.len()],
            common_groups: vec![0; plan.synthetic.reserved.common_groups.len()],
            base: image_base(plan),
            moves: payloads.iter().map(|payload| (payload.id.0, payload.moves.clone())).collect(),
            linker_defined: vec![ScriptValue::default(); plan.link.resolution.linker_defined.len()],
            data: vec![0; outputs.data.len()],
            ..Self::default()
        };
        resize_members(outputs, payloads);
        // A second layout takes the same rounds as the first, and so comes to the same size.
        outputs.resize(SyntheticSection::PackedRelocations, 0);
        let options = plan.link.options;
        let must_load_headers = options.script.segments.iter().any(|description| description.has_headers);
        let loads_headers = page_size(options) > 1 || must_load_headers;
        let mut errors = layout.settle(plan, outputs, loads_headers)?;
        if loads_headers && !layout.place_headers(plan, outputs) {
            if must_load_headers && !options.is_relocatable() {
                return Err(Diagnostics::error(
                    "could not allocate headers: PHDRS puts them in a segment, and the first section leaves no room\n\
                     >>> start SECTIONS with '. = SIZEOF_HEADERS;'",
                ));
            }
            errors = layout.settle(plan, outputs, false)?;
        } else if layout.base != image_base(plan) && may_compute_with_base(plan) {
            errors = layout.settle(plan, outputs, loads_headers)?;
        }
        standard_symbols::place(plan, outputs, &mut layout);
        diagnostics.append(options.checks.forgive(errors));
        diagnostics.check()?;
        Ok(layout)
    }

    /// Assigns addresses until nothing moves. Gives the errors of the last round, as those of earlier ones may come from
    /// addresses not yet known.
    fn settle(
        &mut self,
        plan: &Plan<'_>,
        outputs: &mut OutputSections<'_>,
        loads_headers: bool,
    ) -> Result<Diagnostics> {
        let script = &plan.link.options.script;
        let has_relr = outputs.of_synthetic(SyntheticSection::PackedRelocations).is_some();
        let has_script = !script.commands.is_empty() || !script.outputs.is_empty() || !script.insertions.is_empty();
        self.segments = segments::plan(plan, outputs, loads_headers)?;
        let mut culprit = String::new();
        for _ in 0..MAXIMUM_ROUNDS {
            let old_extents = self.extents.to_vec();
            let old_values = self.linker_defined.clone();
            let old_relr_words = self.packed_relocations.len();
            let errors = addresses::assign(plan, outputs, self)?;
            self.place_sections(plan, outputs);
            self.place_thread_data(outputs);
            standard_symbols::place(plan, outputs, self);
            if !has_relr && !has_script {
                return Ok(errors);
            }
            if has_relr {
                let mut words = relr::pack(plan, self);
                // It never shrinks, or it could go back and forth for ever. An empty bitmap does nothing.
                words.resize(words.len().max(old_relr_words), U64::new(LE, 1));
                outputs.resize(SyntheticSection::PackedRelocations, 8 * words.len() as u64);
                self.packed_relocations = words;
            }
            let moved = self.first_moved(plan, outputs, &old_extents, &old_values);
            let is_reordered = has_script && link_order::restore(plan, outputs, self);
            if moved.is_none() && !is_reordered && self.packed_relocations.len() == old_relr_words {
                return Ok(errors);
            }
            culprit = moved.unwrap_or_default();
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
        outputs: &OutputSections<'_>,
        extents: &[SectionExtent],
        values: &[ScriptValue],
    ) -> Option<String> {
        if let Some(index) = values.iter().zip(&self.linker_defined).position(|(old, new)| old != new) {
            let name = plan.link.resolution.linker_defined[index].name;
            return Some(format!(": symbol {} keeps changing", plan.link.spell_global(name)));
        }
        let id = self.extents.ids().find(|&id| self.extents[id] != extents[id.index()])?;
        Some(format!(": section {} keeps moving", elf::show(&outputs.list[id].name)))
    }

    /// Records the address of each input section.
    fn place_sections(&mut self, plan: &Plan<'_>, outputs: &OutputSections<'_>) {
        let runs = outputs.list.entries().flat_map(|(id, output)| output.runs().map(move |run| (id, run)));
        let runs: Vec<(OutputSectionId, &[SectionMember])> = runs.collect();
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
        for &EhFramePart { file, offset, .. } in &plan.synthetic.eh_frame.parts {
            for &index in &plan.sections.of_file[file].eh_frame.sections {
                self.sections[SectionId { file, index }]
                    .store(self.synthetic_address(SyntheticSection::EhFrame).wrapping_add(offset), Relaxed);
            }
        }
        for (&section, &twin) in &plan.folded {
            self.sections[section].store(self.section(twin), Relaxed);
        }
    }

    /// On x86-64 the block of thread-local data ends where the thread pointer points.
    fn place_thread_data(&mut self, outputs: &OutputSections<'_>) {
        let blocks = outputs.allocated().filter(|&id| outputs.list[id].has(elf::SHF_TLS)).map(|id| self.extents[id]);
        let blocks: Vec<SectionExtent> = blocks.collect();
        if let (Some(first), Some(last)) = (blocks.first(), blocks.last()) {
            self.tls_start = first.address;
            self.thread_pointer = elf::align_up(last.end(), first.alignment);
        }
    }
}

/// Whether a script may use `__ehdr_start` or its like, which is known only once the sections are placed.
fn may_compute_with_base(plan: &Plan<'_>) -> bool {
    let symbols = &plan.link.resolution.linker_defined;
    symbols.iter().any(|symbol| {
        symbol.meaning == LinkerDefined::ElfHeader
            && plan.link.resolution.symbols[symbol.name].uses.contains(SymbolUses::FORCED)
    })
}

/// Gives the members that are replaced their new sizes and alignments.
fn resize_members(outputs: &mut OutputSections<'_>, payloads: &[Payload<'_>]) {
    if payloads.is_empty() {
        return;
    }
    let by_section: HashMap<SectionId, &Payload<'_>> = payloads.iter().map(|payload| (payload.id.0, payload)).collect();
    for output in outputs.list.iter_mut() {
        let mut alignment = output.attributes.alignment;
        for member in output.members_mut() {
            if let MemberSource::Payload(section) = member.source
                && let Some(payload) = by_section.get(&section)
            {
                member.size = payload.pieces.iter().map(|piece| piece.len() as u64).sum();
                member.alignment_bits = payload.alignment.clamp(1, 4096).ilog2() as u8;
                alignment = alignment.max(1 << member.alignment_bits);
            }
        }
        output.attributes.alignment = alignment;
    }
}
