//! The finished plan with its addresses: all that writing reads.

use super::placement::Layout;
use crate::base::elf::{self, Rela, RelocationFields, Sym, SymbolFields};
use crate::base::ids::{IdVec, NameId, OutputId, SectionId, SymbolId};
use crate::base::parallel::warm;
use crate::output_sections::{Outputs, SymbolTable};
use crate::plan::Plan;
use crate::resolve::Facts;
use crate::sections::{FileRules, Needs, Referent, Role};
use crate::synthetic::{GotEntry, GotValue, Slot};

pub(crate) struct Image<'i, 'a> {
    pub plan: &'i Plan<'a>,
    pub outputs: &'i Outputs<'a>,
    pub symbols: &'i SymbolTable,
    pub layout: &'i Layout,
    /// The address that code sees for each name.
    addresses: IdVec<NameId, u64>,
    /// Addresses from here on are not final, as they depend on payloads that are still being made.
    pub first_late_address: u64,
}

impl<'i, 'a> Image<'i, 'a> {
    pub fn new(plan: &'i Plan<'a>, outputs: &'i Outputs<'a>, symbols: &'i SymbolTable, layout: &'i Layout) -> Self {
        let _span = tracing::info_span!("addresses").entered();
        let mut image =
            Self { plan, outputs, symbols, layout, addresses: IdVec::default(), first_late_address: u64::MAX };
        image.addresses = plan.link.bindings.of_name.par_map(|name, _| {
            let symbol = SymbolId::Global(name);
            if plan.marks.needs(name).contains(Needs::CANONICAL) {
                image.call_address(symbol)
            } else {
                image.defined_address(symbol)
            }
        });
        image
    }

    /// The address of a symbol's own definition: for an IFUNC, its resolver.
    #[inline]
    pub fn defined_address(&self, symbol: SymbolId) -> u64 {
        self.layout.defined_address(self.plan, symbol)
    }

    /// The address of a symbol's PLT entry.
    #[inline]
    pub fn call_address(&self, symbol: SymbolId) -> u64 {
        let slots = &self.plan.tables.slots;
        self.layout.table(slots.call_section()) + slots.call_offset(symbol)
    }

    /// The address of the GOT slot that serves one need of a symbol.
    #[inline]
    pub fn slot_address(&self, symbol: SymbolId, need: Needs) -> u64 {
        self.plan.tables.slots.slot(symbol, need).map_or(0, |slot| self.layout.slot(slot))
    }

    /// The address of the GOT pair that local dynamic TLS accesses share.
    pub fn tls_module_address(&self) -> u64 {
        self.layout.slot(Slot::Got(self.plan.tables.slots.tls_module as usize))
    }

    /// What a GOT entry holds or, if it has a relocation, the addend.
    pub fn got_value(&self, entry: &GotEntry) -> u64 {
        match entry.value {
            GotValue::Number(number) => number.into(),
            GotValue::Address => self.address_of(entry.symbol),
            GotValue::BlockOffset => self.address_of(entry.symbol).wrapping_sub(self.layout.tls_start),
            GotValue::ThreadOffset => {
                let facts = self.plan.rules().referent(entry.symbol).facts;
                self.address_of(entry.symbol).wrapping_sub(self.thread_pointer_for(facts))
            }
        }
    }

    /// Whether its PLT entry stands for its address.
    pub fn is_canonical(&self, symbol: SymbolId) -> bool {
        self.plan.tables.slots.of_symbol(symbol).is_some_and(|entry| entry.needs.contains(Needs::CANONICAL))
    }

    /// The address that code sees for a symbol.
    #[inline]
    pub fn address_of(&self, symbol: SymbolId) -> u64 {
        match symbol {
            SymbolId::Global(name) => self.addresses[name],
            SymbolId::Local(..) if self.is_canonical(symbol) => self.call_address(symbol),
            SymbolId::Local(..) => self.defined_address(symbol),
        }
    }

    /// S + A. `bias` is how far the addend falls short of the byte that is meant, as it does in PC-relative code.
    /// `None` if a merged section has no such byte.
    #[inline(always)]
    pub fn target_of(&self, referent: Referent, addend: i64, bias: u64) -> Option<u64> {
        match referent.symbol {
            SymbolId::Global(name) => Some(self.addresses[name].wrapping_add_signed(addend)),
            SymbolId::Local(file, index) if referent.section.is_some() && !referent.facts.contains(Facts::INDIRECT) => {
                let symbol = &self.plan.link.files[file].object.symbols[index as usize];
                let role = self.plan.sections[referent.section].role;
                if !role.intersects(Role::MERGED | Role::TAIL) {
                    Some(self.layout.section(referent.section).wrapping_add(symbol.value()).wrapping_add_signed(addend))
                } else if !self.plan.marks.is_live(referent.section) {
                    None
                } else if symbol.kind() == elf::STT_SECTION {
                    // The addend says which piece is meant. Assemblers keep a symbol where it would mislead.
                    let bias = if role.contains(Role::TAIL) { bias } else { 0 };
                    let offset = symbol.value().wrapping_add_signed(addend).wrapping_add(bias);
                    Some(self.layout.locate(self.plan, referent.section, offset)?.wrapping_sub(bias))
                } else {
                    Some(self.layout.locate(self.plan, referent.section, symbol.value())?.wrapping_add_signed(addend))
                }
            }
            symbol => Some(self.address_of(symbol).wrapping_add_signed(addend)),
        }
    }

    /// Brings what some relocations will read into the cache.
    #[inline]
    pub fn warm(&self, rules: &FileRules<'_, '_>, relocations: &[Rela]) {
        let bindings = &self.plan.link.bindings.of_name;
        let object = rules.object;
        warm(relocations.iter().map(|relocation| {
            match rules.names.get(relocation.symbol().wrapping_sub(object.first_global)) {
                Some(&name) => self.addresses[name] as u8 ^ bindings[name].version as u8,
                None => object.symbols.get(relocation.symbol()).map_or(0, |symbol| symbol.st_info.0),
            }
        }));
    }

    /// What offsets from the thread pointer count from. That of an undefined symbol is 0.
    #[inline]
    pub fn thread_pointer_for(&self, facts: Facts) -> u64 {
        if facts.contains(Facts::UNDEFINED) { 0 } else { self.layout.thread_pointer }
    }

    #[inline]
    pub fn output_of(&self, section: SectionId) -> Option<OutputId> {
        self.outputs.of_section(self.plan, section)
    }

    /// A symbol in a payload that was replaced has the size that its bytes have now.
    pub fn size_of(&self, symbol: SymbolId) -> u64 {
        let plan = self.plan;
        let section = self.plan.rules().referent(symbol).section;
        let (definition, size) = match symbol {
            SymbolId::Global(name) => (plan.link.definition(name), plan.link.size_of(name)),
            SymbolId::Local(file, index) => {
                let definition = plan.link.files[file].object.symbols.get(index as usize);
                (definition, definition.map_or(0, Sym::size))
            }
        };
        let Some(definition) = definition else { return 0 };
        if !section.is_some() || !plan.sections[section].role.contains(Role::TAIL) {
            return size;
        }
        let locate = |offset| self.layout.locate(plan, section, offset).unwrap_or(0);
        locate(definition.value().wrapping_add(size)).saturating_sub(locate(definition.value()))
    }
}
