//! The result of the layout pass, and the look-ups of addresses in it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use object::U64;

use super::segments::Segment;
use crate::base::elf::{FileHeader64, LE, ProgramHeader64, Sym, SymbolFields};
use crate::base::ids::{IdVec, OutputSectionId, PerSection, SectionId, SymbolId};
use crate::options::{Options, OutputKind};
use crate::output_sections::OutputSections;
use crate::plan::Plan;
use crate::resolve::{Symbol, SymbolKind};
use crate::sections::SectionRole;
use crate::synthetic::{GotSlot, LOADER_WORDS, SyntheticSection};

#[derive(Default)]
pub(crate) struct Layout {
    pub extents: IdVec<OutputSectionId, SectionExtent>,
    /// The address of each input section; of its pool if it is merged.
    pub(super) sections: PerSection<AtomicU64>,
    /// Where each synthetic section is, by its number.
    pub(super) synthetic: Vec<SyntheticExtent>,
    pub(super) pools: Vec<u64>,
    /// Parallel to the groups of common symbols that a script places apart.
    pub(super) common_groups: Vec<u64>,
    /// For each replaced payload, how its offsets move.
    pub(super) moves: HashMap<SectionId, Vec<(u64, u64)>>,
    /// Parallel to the symbols that the linker defines.
    pub linker_defined: Vec<ScriptValue>,
    /// Parallel to the scripts' `BYTE` to `QUAD` commands.
    pub data: Vec<u64>,
    pub packed_relocations: Vec<U64<LE>>,
    pub segments: Vec<Segment>,
    /// The address of the ELF header.
    pub base: u64,
    pub tls_start: u64,
    pub thread_pointer: u64,
    /// Parallel to the regions of `MEMORY`.
    pub regions: Vec<RegionUse>,
    pub section_headers_offset: u64,
    pub file_size: u64,
}

/// Where an output section is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SectionExtent {
    pub address: u64,
    pub load_address: u64,
    pub offset: u64,
    pub size: u64,
    pub alignment: u64,
    /// What fills the gaps between its members.
    pub filler: [u8; 4],
}

#[derive(Clone, Copy, Default)]
pub(super) struct SyntheticExtent {
    pub address: u64,
    pub size: u64,
}

/// How far a region of `MEMORY` is filled.
#[derive(Clone, Copy)]
pub(crate) struct RegionUse {
    pub origin: u64,
    pub length: u64,
    pub next_free: u64,
}

/// A number, and the section that it is an address in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ScriptValue {
    pub number: u64,
    pub output: Option<OutputSectionId>,
}

impl SectionExtent {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.size)
    }
}

/// The largest page size that the output allows for.
pub(super) fn page_size(options: &Options) -> u64 {
    if options.layout.nmagic || options.layout.omagic { 1 } else { options.layout.max_page_size.unwrap_or(4096).max(1) }
}

impl Layout {
    #[inline]
    pub fn section(&self, section: SectionId) -> u64 {
        self.sections[section].load(Relaxed)
    }

    /// 0 if the output has no such section.
    #[inline]
    pub fn synthetic_address(&self, synthetic: SyntheticSection) -> u64 {
        self.synthetic[synthetic as usize].address
    }

    pub fn synthetic_size(&self, synthetic: SyntheticSection) -> u64 {
        self.synthetic[synthetic as usize].size
    }

    #[inline]
    pub fn slot(&self, slot: GotSlot) -> u64 {
        match slot {
            GotSlot::Got(index) => self.synthetic_address(SyntheticSection::Got) + 8 * index as u64,
            GotSlot::Plt(index) => self.synthetic_address(SyntheticSection::GotPlt) + 8 * (LOADER_WORDS + index as u64),
        }
    }

    /// The address of a byte of an input section that is kept. `None` if a merged section has no such byte.
    #[inline(always)]
    pub fn locate(&self, plan: &Plan<'_>, section: SectionId, offset: u64) -> Option<u64> {
        let input = &plan.sections[section];
        let offset = if input.role.contains(SectionRole::MERGED) {
            plan.merged.pieces(section.file, input.side_index).locate(offset)?.into()
        } else if input.role.contains(SectionRole::TAIL) {
            self.moved(section, offset)
        } else {
            offset
        };
        Some(self.section(section).wrapping_add(offset))
    }

    /// The address of a symbol's PLT entry.
    #[inline]
    pub fn call_address(&self, plan: &Plan<'_>, symbol: SymbolId) -> u64 {
        let got_plt = &plan.synthetic.got_plt;
        self.synthetic_address(got_plt.call_section()) + got_plt.call_offset(symbol)
    }

    pub fn has_moved_payloads(&self) -> bool {
        !self.moves.is_empty()
    }

    /// Where an offset in a tail section is, once a payload has replaced that section.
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
                Symbol { kind: SymbolKind::LinkerDefined, index, .. } => {
                    return self.linker_defined[index as usize].number;
                }
                Symbol { kind: SymbolKind::Absent | SymbolKind::Undefined | SymbolKind::Lazy, .. } => return 0,
                Symbol { kind: SymbolKind::Common | SymbolKind::Shared, .. } => {
                    let Some(place) = plan.synthetic.reserved.places.get(&name) else { return 0 };
                    let start = match place.group {
                        Some(group) => self.common_groups[group],
                        None => self.synthetic_address(place.section),
                    };
                    return start.wrapping_add(place.offset);
                }
                _ => (link.bindings.of_name[name].section, link.definition(name)),
            },
        };
        let value = definition.map_or(0, Sym::value);
        if section.is_none() {
            return value;
        }
        if plan.is_kept(section) { self.locate(plan, section, value).unwrap_or(0) } else { 0 }
    }

    /// The distance from the lowest address to the highest, the tail apart.
    pub fn span(&self, outputs: &OutputSections<'_>) -> u64 {
        let extents = || outputs.allocated().filter(|id| !outputs.tail.contains(id)).map(|id| &self.extents[id]);
        let lowest = extents().map(|extent| extent.address).min().unwrap_or(0);
        let highest = extents().map(SectionExtent::end).max().unwrap_or(0);
        highest.saturating_sub(lowest)
    }

    /// The size of the ELF header and the program headers.
    pub fn headers_size(&self) -> u64 {
        FILE_HEADER_SIZE + (self.segments.len() * size_of::<ProgramHeader64<LE>>()) as u64
    }
}

pub(super) const FILE_HEADER_SIZE: u64 = size_of::<FileHeader64<LE>>() as u64;

const FIXED_IMAGE_BASE: u64 = 0x20_0000;

pub(super) fn image_base(plan: &Plan<'_>) -> u64 {
    let options = plan.link.options;
    let is_fixed = options.kind == OutputKind::Executable && !options.script.has_sections;
    options.layout.image_base.unwrap_or(if is_fixed { FIXED_IMAGE_BASE } else { 0 })
}
