//! The address of each symbol, worked out once for all the relocations that name it.

use rayon::prelude::*;

use super::placement::Layout;
use crate::base::elf::{self, Sym, SymbolFields};
use crate::base::ids::{FileId, IdVec, NameId, SectionId, SymbolId};
use crate::base::parallel::Traced;
use crate::base::prefetch;
use crate::plan::Plan;
use crate::sections::{SectionRole, SymbolNeeds, UNUSUAL};

/// An object with more symbols, such as the result of LTO, is shared among tasks.
const SYMBOLS_PER_TASK: usize = 1 << 15;

#[derive(Default)]
pub(crate) struct SymbolAddresses {
    /// The address that code sees for each name.
    pub(super) of_name: IdVec<NameId, u64>,
    /// Parallel to each object's symbol table. Most relocations need to read nothing else.
    pub(super) of_file: IdVec<FileId, Vec<PlainAddress>>,
}

/// A symbol's address if it is fixed within the output, and any addend is simply added to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PlainAddress(u64);

impl PlainAddress {
    /// The symbol's section is not in the output.
    pub const DROPPED: Self = Self(u64::MAX - 1);
    /// The scanner must decide.
    pub const UNUSUAL: Self = Self(u64::MAX);

    fn new(address: u64) -> Self {
        if address < Self::DROPPED.0 { Self(address) } else { Self::UNUSUAL }
    }

    #[inline(always)]
    pub fn get(self) -> Option<u64> {
        if self.0 < Self::DROPPED.0 { Some(self.0) } else { None }
    }
}

impl SymbolAddresses {
    pub fn new(plan: &Plan<'_>, layout: &Layout) -> Self {
        let _span = tracing::info_span!("addresses").entered();
        let link = plan.link;
        let of_name = link.bindings.of_name.par_map(|name, _| {
            let symbol = SymbolId::Global(name);
            if plan.marks.needs(name).contains(SymbolNeeds::CANONICAL) {
                layout.call_address(plan, symbol)
            } else {
                layout.defined_address(plan, symbol)
            }
        });
        let plain_of_name = link.bindings.of_name.par_map(|name, binding| {
            if binding.section.is_none() || binding.flags.intersects(UNUSUAL) {
                return PlainAddress::UNUSUAL;
            }
            unless_live(plan, binding.section).unwrap_or(PlainAddress::new(of_name[name]))
        });
        let of_file = link.files.par_map(|file, input| {
            if plan.sections.of_file[file].sections.is_empty() || link.options.is_relocatable() {
                return Vec::new();
            }
            let object = &input.object;
            let names = &link.names.of_file[file];
            let address_of = |index: usize| match index.checked_sub(object.first_global) {
                Some(global) => plain_of_name[names[global]],
                None => {
                    prefetch::item(object.symbols, index + 64);
                    let symbol = &object.symbols[index];
                    of_local(plan, layout, SectionId::new(file, object.section_of(index, symbol)), symbol)
                }
            };
            let indexes = 0..object.symbols.len();
            if indexes.len() < SYMBOLS_PER_TASK {
                return indexes.map(address_of).collect();
            }
            indexes.into_par_iter().with_min_len(SYMBOLS_PER_TASK / 2).traced().map(address_of).collect()
        });
        Self { of_name, of_file }
    }
}

#[inline]
fn unless_live(plan: &Plan<'_>, section: SectionId) -> Option<PlainAddress> {
    if plan.marks.is_live(section) {
        None
    } else if plan.is_kept(section) {
        // It is folded, which some debug sections see through and others do not.
        Some(PlainAddress::UNUSUAL)
    } else {
        Some(PlainAddress::DROPPED)
    }
}

#[inline]
fn of_local(plan: &Plan<'_>, layout: &Layout, section: SectionId, symbol: &Sym) -> PlainAddress {
    if section.is_none() || matches!(symbol.kind(), elf::STT_TLS | elf::STT_GNU_IFUNC) {
        return PlainAddress::UNUSUAL;
    }
    if let Some(other) = unless_live(plan, section) {
        return other;
    }
    let role = plan.sections[section].role;
    if !role.intersects(SectionRole::MERGED | SectionRole::TAIL | SectionRole::THREAD_LOCAL) {
        return PlainAddress::new(layout.section(section).wrapping_add(symbol.value()));
    }
    // With a section symbol, the addend says which piece is meant.
    if symbol.kind() == elf::STT_SECTION || !role.contains(SectionRole::MERGED) {
        return PlainAddress::UNUSUAL;
    }
    layout.locate(plan, section, symbol.value()).map_or(PlainAddress::UNUSUAL, PlainAddress::new)
}
