//! The address of each symbol, worked out once for all the relocations that name it.

use rayon::prelude::*;

use super::placement::Layout;
use crate::base::elf::{self, Sym, SymbolFields};
use crate::base::ids::{FileId, IdVec, NameId, SectionId, SymbolId};
use crate::base::parallel::Traced;
use crate::base::prefetch;
use crate::output_sections::OutputSections;
use crate::plan::Plan;
use crate::resolve::Binding;
use crate::sections::{PlainUses, SectionRole, SectionState, SymbolNeeds, UNUSUAL};

/// An object with more symbols, such as the result of LTO, is shared among tasks.
const SYMBOLS_PER_TASK: usize = 1 << 15;

#[derive(Default)]
pub(crate) struct SymbolAddresses {
    /// The address that code sees for each name.
    pub(super) of_name: IdVec<NameId, u64>,
    /// Parallel to each object's symbol table. Most relocations need to read nothing else.
    pub(super) of_file: IdVec<FileId, Vec<PlainValue>>,
}

/// The one address that most relocations of a symbol need: its own, or that of its PLT entry or GOT slot.
/// Any addend is simply added to it, and it is never in the tail. The low byte holds the uses that it serves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PlainValue(i64);

impl PlainValue {
    /// The scanner must decide.
    pub const UNUSUAL: Self = Self(0);
    /// The symbol's section is not in the output.
    pub const DROPPED: Self = Self(-1 << 8);

    #[inline]
    fn new(address: u64, uses: PlainUses) -> Self {
        let shifted = (address as i64) << 8;
        if (shifted >> 8) as u64 == address && !uses.is_empty() {
            Self(shifted | i64::from(uses.bits()))
        } else {
            Self::UNUSUAL
        }
    }

    #[inline(always)]
    pub fn serving(self, usage: PlainUses) -> Option<u64> {
        if self.0 as u8 & usage.bits() != 0 { Some((self.0 >> 8) as u64) } else { None }
    }
}

impl SymbolAddresses {
    pub fn new(plan: &Plan<'_>, outputs: &OutputSections<'_>, layout: &Layout) -> Self {
        let _span = tracing::info_span!("addresses").entered();
        let link = plan.link;
        let tail_address = outputs.tail.first().map_or(u64::MAX, |&tail| layout.extents[tail].address);
        let finder = ValueFinder { plan, layout, tail_address };
        let of_name = addresses_of_names(plan, layout);
        let values = link.bindings.of_name.par_map(|name, binding| finder.of_global(name, binding, of_name[name]));
        Self { of_file: link.files.par_map(|file, _| finder.of_file(file, &values)), of_name }
    }

    /// For a layout in which only the tail has changed.
    pub fn follow_tail(&mut self, plan: &Plan<'_>, layout: &Layout) {
        self.of_name = addresses_of_names(plan, layout);
    }
}

fn addresses_of_names(plan: &Plan<'_>, layout: &Layout) -> IdVec<NameId, u64> {
    plan.link.bindings.of_name.par_map(|name, binding| {
        let symbol = SymbolId::Global(name);
        if plan.marks.needs(name).contains(SymbolNeeds::CANONICAL) {
            layout.call_address(plan, symbol)
        } else if binding.section.is_some() && plan.marks.state(binding.section).is_live_and_ordinary() {
            layout.section(binding.section).wrapping_add(plan.link.definition(name).map_or(0, Sym::value))
        } else {
            layout.defined_address(plan, symbol)
        }
    })
}

struct ValueFinder<'r, 'a> {
    plan: &'r Plan<'a>,
    layout: &'r Layout,
    /// What is loaded from here on moves with the payloads.
    tail_address: u64,
}

impl ValueFinder<'_, '_> {
    fn of_file(&self, file: FileId, of_name: &IdVec<NameId, PlainValue>) -> Vec<PlainValue> {
        let link = self.plan.link;
        if self.plan.sections.of_file[file].sections.is_empty() || link.options.is_relocatable() {
            return Vec::new();
        }
        let object = &link.files[file].object;
        let names = &link.names.of_file[file][..object.symbols.len() - object.first_global];
        let of_local = |index: usize| {
            prefetch::item(object.symbols, index + 64);
            let symbol = &object.symbols[index];
            self.of_local(SectionId::new(file, object.section_of(index, symbol)), symbol)
        };
        let of_global = |&name: &NameId| of_name[name];
        let mut values = Vec::with_capacity(object.symbols.len());
        if object.symbols.len() < SYMBOLS_PER_TASK {
            values.extend((0..object.first_global).map(of_local));
            values.extend(names.iter().map(of_global));
        } else {
            let grain = SYMBOLS_PER_TASK / 2;
            values.par_extend((0..object.first_global).into_par_iter().with_min_len(grain).traced().map(of_local));
            values.par_extend(names.par_iter().with_min_len(grain).traced().map(of_global));
        }
        // The scanner may relax any load of such a file.
        if link.files[file].input.flags.generated {
            for value in values.iter_mut().filter(|value| value.serving(PlainUses::GOT_LOAD).is_some()) {
                *value = PlainValue::UNUSUAL;
            }
        }
        values
    }

    #[inline]
    fn of_global(&self, name: NameId, binding: &Binding, address: u64) -> PlainValue {
        let symbol = SymbolId::Global(name);
        let needs = self.plan.marks.needs(name);
        if needs.contains(SymbolNeeds::PLT) {
            PlainValue::new(self.layout.call_address(self.plan, symbol), PlainUses::of_plt_entry(binding.flags))
        } else if needs.contains(SymbolNeeds::GOT)
            && let Some(slot) = self.plan.synthetic.got_plt.slot(symbol, SymbolNeeds::GOT)
        {
            PlainValue::new(self.layout.slot(slot), PlainUses::of_got_slot(binding.flags))
        } else if binding.section.is_none() || binding.flags.intersects(UNUSUAL) {
            PlainValue::UNUSUAL
        } else if self.plan.marks.is_live(binding.section) {
            self.own(binding.section, address)
        } else {
            self.of_dead(binding.section)
        }
    }

    #[inline(always)]
    fn of_local(&self, section: SectionId, symbol: &Sym) -> PlainValue {
        if section.is_none() || matches!(symbol.kind(), elf::STT_TLS | elf::STT_GNU_IFUNC) {
            return PlainValue::UNUSUAL;
        }
        let state = self.plan.marks.state(section);
        if state.is_live_and_ordinary() {
            return self.own(section, self.layout.section(section).wrapping_add(symbol.value()));
        }
        if !state.contains(SectionState::LIVE) {
            return self.of_dead(section);
        }
        // With a section symbol, the addend says which piece is meant.
        if symbol.kind() == elf::STT_SECTION || !state.contains(SectionState::MERGED) {
            return PlainValue::UNUSUAL;
        }
        let address = self.layout.locate(self.plan, section, symbol.value());
        address.map_or(PlainValue::UNUSUAL, |address| self.own(section, address))
    }

    #[inline(always)]
    fn own(&self, section: SectionId, address: u64) -> PlainValue {
        if address >= self.tail_address && self.plan.sections[section].role.contains(SectionRole::ALLOCATED) {
            return PlainValue::UNUSUAL;
        }
        PlainValue::new(address, PlainUses::OF_OWN_ADDRESS)
    }

    #[inline(always)]
    fn of_dead(&self, section: SectionId) -> PlainValue {
        // Some debug sections see through a fold, and others do not.
        if self.plan.is_kept(section) { PlainValue::UNUSUAL } else { PlainValue::DROPPED }
    }
}
