//! The layout pass: addresses, segments and file offsets, as prefix sums in the order of the outputs.
//!
//! A script can use an address before it is assigned, and the size of `.relr.dyn` depends on addresses. Then the
//! assignment is repeated until nothing moves.

mod addresses;
mod evaluate;
mod offsets;
mod regions;
mod segments;
mod standard_symbols;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashMap;
use object::U64;
use rayon::prelude::*;

pub(crate) use self::segments::Segment;
use crate::diagnostics::{Diagnostics, Result};
use crate::elf::{self, LE, SymbolFields};
use crate::ids::{IdVec, OutputId, PerSection, SectionId, SymbolId};
use crate::options::Options;
use crate::outputs::{Member, Outputs, Source};
use crate::parallel::Traced;
use crate::plan::Plan;
use crate::resolve::{Kind, Symbol};
use crate::sections::Role;
use crate::tables::{self, Table};
use crate::tail::Payload;

const MAXIMUM_ROUNDS: usize = 16;

#[derive(Default)]
pub(crate) struct Layout {
    pub extents: IdVec<OutputId, Extent>,
    /// The address of each input section; of its pool if it is merged.
    sections: PerSection<AtomicU64>,
    /// The address and size of each table, by its number.
    tables: Vec<(u64, u64)>,
    pools: Vec<u64>,
    /// For each replaced payload, how its offsets move.
    moves: HashMap<SectionId, Vec<(u64, u64)>>,
    /// Parallel to the symbols that the linker provides.
    pub provided: Vec<Value>,
    /// Parallel to the outputs' data expressions.
    pub data: Vec<u64>,
    pub packed_relocations: Vec<U64<LE>>,
    pub segments: Vec<Segment>,
    /// The address of the ELF header.
    pub base: u64,
    pub tls_start: u64,
    pub thread_pointer: u64,
    /// The origin, length and next free address of each region of `MEMORY`.
    pub regions: Vec<[u64; 3]>,
    pub section_headers_offset: u64,
    pub file_size: u64,
}

/// Where an output section is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    pub address: u64,
    pub load_address: u64,
    pub offset: u64,
    pub size: u64,
    pub alignment: u64,
    /// What fills the gaps between its members.
    pub filler: [u8; 4],
}

/// A number, and the section that it is an address in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Value {
    pub number: u64,
    pub output: Option<OutputId>,
}

impl Extent {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.size)
    }
}

/// The largest page size that the output allows for.
fn page_size(options: &Options) -> u64 {
    if options.layout.nmagic || options.layout.omagic { 1 } else { options.layout.max_page_size.unwrap_or(4096).max(1) }
}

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
        crate::tail::resize_members(outputs, payloads);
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
                self.packed_relocations = tables::pack(plan, self);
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
                if let Source::Section(section) | Source::Payload(section) = member.source {
                    self.sections[section].store(self.extents[output].address.wrapping_add(member.offset), Relaxed);
                }
            }
        });
        for pieces in plan.merged.all() {
            self.sections[pieces.section].store(self.pools[pieces.pool as usize], Relaxed);
        }
        for (file, offset) in plan.tables.unwind.part_offsets() {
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

    #[inline]
    pub fn section(&self, section: SectionId) -> u64 {
        self.sections[section].load(Relaxed)
    }

    /// 0 if the output has no such table.
    #[inline]
    pub fn table(&self, table: Table) -> u64 {
        self.tables[table as usize].0
    }

    pub fn table_size(&self, table: Table) -> u64 {
        self.tables[table as usize].1
    }

    /// The address of a byte of an input section that is kept. `None` if a merged section has no such byte.
    #[inline(always)]
    pub fn locate(&self, plan: &Plan<'_>, section: SectionId, offset: u64) -> Option<u64> {
        let input = &plan.sections[section];
        let offset = if input.role.contains(Role::MERGED) {
            plan.merged.pieces(section.file, input.detail).locate(offset)?.into()
        } else if input.role.contains(Role::TAIL) {
            self.moved(section, offset)
        } else {
            offset
        };
        Some(self.section(section).wrapping_add(offset))
    }

    pub fn has_moved_payloads(&self) -> bool {
        !self.moves.is_empty()
    }

    fn moved(&self, section: SectionId, offset: u64) -> u64 {
        let moves = self.moves.get(&section).map_or(&[][..], Vec::as_slice);
        let before = moves[..moves.partition_point(|&(old, _)| old as i64 <= offset as i64)].last();
        before.map_or(offset, |&(old, new)| new.wrapping_add(offset.wrapping_sub(old)))
    }

    /// The address of a symbol's own definition; 0 if the output has none.
    #[inline]
    pub fn defined_address(&self, plan: &Plan<'_>, symbol: SymbolId) -> u64 {
        let link = plan.link;
        let (section, definition) = match symbol {
            SymbolId::Local(file, index) => {
                let object = &link.files[file].object;
                let Some(definition) = object.symbols.get(index as usize) else { return 0 };
                (SectionId::new(file, object.section_of(index as usize, definition)), Some(definition))
            }
            SymbolId::Global(name) => match link.resolution.symbols[name] {
                Symbol { kind: Kind::Provided, index, .. } => return self.provided[index as usize].number,
                Symbol { kind: Kind::Absent | Kind::Undefined | Kind::Lazy, .. } => return 0,
                Symbol { kind: Kind::Common | Kind::Shared, .. } => {
                    let place = plan.tables.reserved.places.get(&name);
                    return place.map_or(0, |&(table, offset)| self.table(table).wrapping_add(offset));
                }
                _ => (link.bindings.of_name[name].section, link.definition(name)),
            },
        };
        match definition.map_or(0, |definition| definition.value()) {
            value if !section.is_some() => value,
            value if plan.is_kept(section) => self.locate(plan, section, value).unwrap_or(0),
            _ => 0,
        }
    }

    /// The distance from the lowest address to the highest, the tail apart.
    pub fn span(&self, outputs: &Outputs<'_>) -> u64 {
        let extents = || outputs.allocated().filter(|&id| Some(id) != outputs.tail).map(|id| &self.extents[id]);
        extents()
            .map(Extent::end)
            .max()
            .unwrap_or(0)
            .saturating_sub(extents().map(|extent| extent.address).min().unwrap_or(0))
    }
}
