//! The finished plan with its addresses: all that writing reads.

use super::placement::Layout;
use super::symbol_addresses::{PlainValue, SymbolAddresses};
use crate::base::elf::{self, Sym, SymbolFields};
use crate::base::ids::{FileId, OutputSectionId, SectionId, SymbolId};
use crate::output_sections::{OutputSections, SymbolTable};
use crate::plan::Plan;
use crate::resolve::SymbolFlags;
use crate::sections::{RelocationTarget, SectionRole, SymbolNeeds};
use crate::synthetic::{GotEntry, GotSlot, GotValue};

pub(crate) struct Image<'i, 'a> {
    pub plan: &'i Plan<'a>,
    pub outputs: &'i OutputSections<'a>,
    pub symbols: &'i SymbolTable,
    pub layout: &'i Layout,
    addresses: &'i SymbolAddresses,
    /// Addresses from here on are not final, as they depend on payloads that are still being made.
    pub first_late_address: u64,
}

impl<'i, 'a> Image<'i, 'a> {
    pub fn new(
        plan: &'i Plan<'a>,
        outputs: &'i OutputSections<'a>,
        symbols: &'i SymbolTable,
        layout: &'i Layout,
        addresses: &'i SymbolAddresses,
    ) -> Self {
        Self { plan, outputs, symbols, layout, addresses, first_late_address: u64::MAX }
    }

    /// Parallel to an object's symbol table.
    #[inline]
    pub fn plain_values(&self, file: FileId) -> &'i [PlainValue] {
        &self.addresses.of_file[file]
    }

    /// The address of a symbol's own definition: for an IFUNC, its resolver.
    #[inline]
    pub fn defined_address(&self, symbol: SymbolId) -> u64 {
        self.layout.defined_address(self.plan, symbol)
    }

    /// The address of a symbol's PLT entry.
    #[inline]
    pub fn call_address(&self, symbol: SymbolId) -> u64 {
        self.layout.call_address(self.plan, symbol)
    }

    /// The address of the GOT slot that serves one need of a symbol.
    #[inline]
    pub fn slot_address(&self, symbol: SymbolId, need: SymbolNeeds) -> u64 {
        self.plan.synthetic.got_plt.slot(symbol, need).map_or(0, |slot| self.layout.slot(slot))
    }

    /// The address of the GOT pair that local dynamic TLS accesses share.
    pub fn tls_module_address(&self) -> u64 {
        self.layout.slot(GotSlot::Got(self.plan.synthetic.got_plt.tls_module as usize))
    }

    /// What a GOT entry holds or, if it has a relocation, the addend.
    pub fn got_value(&self, entry: &GotEntry) -> u64 {
        match entry.value {
            GotValue::Number(number) => number.into(),
            GotValue::Address => self.address_of(entry.symbol),
            GotValue::BlockOffset => self.address_of(entry.symbol).wrapping_sub(self.layout.tls_start),
            GotValue::ThreadOffset => {
                let flags = self.plan.scanner().target_of(entry.symbol).flags;
                self.address_of(entry.symbol).wrapping_sub(self.thread_pointer_for(flags))
            }
        }
    }

    /// Whether its PLT entry stands for its address.
    pub fn is_canonical(&self, symbol: SymbolId) -> bool {
        self.plan.synthetic.got_plt.of_symbol(symbol).is_some_and(|entry| entry.needs.contains(SymbolNeeds::CANONICAL))
    }

    /// The address that code sees for a symbol.
    #[inline]
    pub fn address_of(&self, symbol: SymbolId) -> u64 {
        match symbol {
            SymbolId::Global(name) => self.addresses.of_name[name],
            SymbolId::Local(..) if self.is_canonical(symbol) => self.call_address(symbol),
            SymbolId::Local(..) => self.defined_address(symbol),
        }
    }

    /// S + A. `bias` is how far the addend falls short of the byte that is meant, as it does in PC-relative code.
    /// `None` if a merged section has no such byte.
    #[inline(always)]
    pub fn target_address(&self, target: RelocationTarget, addend: i64, bias: u64) -> Option<u64> {
        match target.symbol {
            SymbolId::Global(name) => Some(self.addresses.of_name[name].wrapping_add_signed(addend)),
            SymbolId::Local(file, index) if target.section.is_some() && !target.flags.contains(SymbolFlags::IFUNC) => {
                let symbol = &self.plan.link.files[file].object.symbols[index as usize];
                let role = self.plan.sections[target.section].role;
                if !role.intersects(SectionRole::MERGED | SectionRole::TAIL) {
                    Some(self.layout.section(target.section).wrapping_add(symbol.value()).wrapping_add_signed(addend))
                } else if !self.plan.marks.is_live(target.section) {
                    None
                } else if symbol.kind() == elf::STT_SECTION {
                    // The addend says which piece is meant. Assemblers keep a symbol where it would mislead.
                    let bias = if role.contains(SectionRole::TAIL) { bias } else { 0 };
                    let offset = symbol.value().wrapping_add_signed(addend).wrapping_add(bias);
                    Some(self.layout.locate(self.plan, target.section, offset)?.wrapping_sub(bias))
                } else {
                    Some(self.layout.locate(self.plan, target.section, symbol.value())?.wrapping_add_signed(addend))
                }
            }
            symbol => Some(self.address_of(symbol).wrapping_add_signed(addend)),
        }
    }

    /// What offsets from the thread pointer count from. That of an undefined symbol is 0.
    #[inline]
    pub fn thread_pointer_for(&self, flags: SymbolFlags) -> u64 {
        if flags.contains(SymbolFlags::UNDEFINED) { 0 } else { self.layout.thread_pointer }
    }

    #[inline]
    pub fn output_of(&self, section: SectionId) -> Option<OutputSectionId> {
        self.outputs.of_section(self.plan, section)
    }

    /// A symbol in a payload that was replaced has the size that its bytes have now.
    pub fn size_of(&self, symbol: SymbolId) -> u64 {
        let plan = self.plan;
        let section = self.plan.scanner().target_of(symbol).section;
        let (definition, size) = match symbol {
            SymbolId::Global(name) => (plan.link.definition(name), plan.link.size_of(name)),
            SymbolId::Local(file, index) => {
                let definition = plan.link.files[file].object.symbols.get(index as usize);
                (definition, definition.map_or(0, Sym::size))
            }
        };
        let Some(definition) = definition else { return 0 };
        if section.is_none() || !plan.sections[section].role.contains(SectionRole::TAIL) {
            return size;
        }
        let locate = |offset| self.layout.locate(plan, section, offset).unwrap_or(0);
        locate(definition.value().wrapping_add(size)).saturating_sub(locate(definition.value()))
    }
}
