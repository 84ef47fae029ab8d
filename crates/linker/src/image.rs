//! The finished plan with its addresses: all that writing reads.

use crate::elf::{
    self, LE, Rela, RelocationFields, Sym, SymbolBind, SymbolFields, SymbolOther, SymbolSection, SymbolType,
};
use crate::ids::{IdVec, NameId, OutputId, SectionId, SymbolId};
use crate::layout::Layout;
use crate::mark::Needs;
use crate::options::Visibility;
use crate::outputs::Outputs;
use crate::parallel::warm;
use crate::plan::Plan;
use crate::relocation::{FileRules, Referent};
use crate::resolve::{Facts, Kind, Uses};
use crate::sections::Role;
use crate::tables::SymbolTable;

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
        self.layout.table(slots.call_table()) + slots.call_offset(symbol)
    }

    fn is_canonical(&self, symbol: SymbolId) -> bool {
        self.plan.tables.slots.entry(symbol).is_some_and(|entry| entry.needs.contains(Needs::CANONICAL))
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
        let (bindings, object) = (&self.plan.link.bindings.of_name, rules.object);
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
        let (plan, section) = (self.plan, self.plan.rules().referent(symbol).section);
        let (definition, size) = match symbol {
            SymbolId::Global(name) => (plan.link.definition(name), Some(plan.link.size_of(name))),
            SymbolId::Local(file, index) => (plan.link.files[file].object.symbols.get(index as usize), None),
        };
        let (start, size) = definition.map_or((0, 0), |it| (it.value(), size.unwrap_or(it.size())));
        let locate = |offset| self.layout.locate(plan, section, offset).unwrap_or(0);
        let is_in_tail = section.is_some() && plan.sections[section].role.contains(Role::TAIL);
        if is_in_tail { locate(start.wrapping_add(size)).saturating_sub(locate(start)) } else { size }
    }

    /// A symbol's entry in a symbol table, but for its name, and the full index of its section.
    #[inline]
    pub fn output_symbol(&self, id: SymbolId) -> (Sym, u32) {
        let (mut symbol, mut output) = match id {
            SymbolId::Global(name) => self.global_symbol(name),
            SymbolId::Local(file, index) => {
                let object = &self.plan.link.files[file].object;
                let mut symbol = object.symbols[index as usize];
                let output = self.output_of(SectionId::new(file, object.section_of(index as usize, &symbol)));
                symbol.st_value.set(LE, self.defined_address(id));
                symbol.st_shndx.set(LE, elf::SHN_ABS);
                (symbol, output)
            }
        };
        if self.layout.has_moved_payloads() && output.is_some() {
            symbol.st_size.set(LE, self.size_of(id));
        }
        match symbol.kind() {
            elf::STT_TLS if output.is_some() && !self.plan.link.options.is_relocatable() => {
                symbol.st_value.set(LE, symbol.value().wrapping_sub(self.layout.tls_start));
            }
            // Other modules must see the address that this one uses.
            elf::STT_GNU_IFUNC if self.is_canonical(id) => {
                symbol.st_info = elf::SymbolInfo::new(symbol.binding(), elf::STT_FUNC);
                symbol.st_value.set(LE, self.call_address(id));
                symbol.st_size.set(LE, 0);
                output = self.outputs.of_table(self.plan.tables.slots.call_table());
            }
            _ => {}
        }
        let index = output.map_or(0, |output| self.outputs.list[output].index);
        if index != 0 {
            symbol.st_shndx.set(LE, SymbolSection::new(index));
        }
        (symbol, index)
    }

    /// Its section index is right only if it has no output section.
    #[inline]
    fn global_symbol(&self, name: NameId) -> (Sym, Option<OutputId>) {
        let (plan, link) = (self.plan, self.plan.link);
        let (resolved, binding, definition) =
            (&link.resolution.symbols[name], &link.bindings.of_name[name], link.definition(name));
        let reserved = || plan.tables.reserved.places.get(&name).and_then(|&(table, _)| self.outputs.of_table(table));
        let (raw_section, output) = match resolved.kind {
            Kind::Weak | Kind::Unique | Kind::Strong => (elf::SHN_ABS, self.output_of(binding.section)),
            Kind::Provided if binding.facts.contains(Facts::ABSOLUTE) => (elf::SHN_ABS, None),
            Kind::Provided => (
                elf::SHN_ABS,
                self.layout.provided[resolved.index as usize].output.or_else(|| self.outputs.allocated().next()),
            ),
            Kind::Common => (definition.map_or(elf::SHN_COMMON, Sym::raw_section), reserved()),
            Kind::Shared => (elf::SHN_UNDEF, reserved()),
            _ => (elf::SHN_UNDEF, None),
        };
        let mut symbol = elf::blank_symbol(self.binding_of(name), self.type_of(name, definition));
        symbol.st_other = SymbolOther(match resolved.visibility {
            Visibility::Default => 0,
            Visibility::Internal => 1,
            Visibility::Hidden => 2,
            Visibility::Protected => 3,
        });
        symbol.st_shndx.set(LE, raw_section);
        let is_still_common = resolved.kind == Kind::Common && output.is_none();
        symbol
            .st_value
            .set(LE, if is_still_common { link.resolution.common_alignments[&name] } else { self.addresses[name] });
        if resolved.kind.is_defined() || output.is_some() {
            symbol.st_size.set(LE, link.size_of(name));
        }
        (symbol, output)
    }

    #[inline]
    fn binding_of(&self, name: NameId) -> SymbolBind {
        let link = self.plan.link;
        let symbol = &link.resolution.symbols[name];
        match symbol.kind {
            _ if link.bindings.of_name[name].facts.contains(Facts::LOCALIZED) => elf::STB_LOCAL,
            Kind::Weak => elf::STB_WEAK,
            Kind::Unique if !link.options.symbols.no_gnu_unique => elf::STB_GNU_UNIQUE,
            kind if kind.is_defined() || symbol.uses.intersects(Uses::STRONGLY | Uses::DISCARDED | Uses::FORCED) => {
                elf::STB_GLOBAL
            }
            _ if symbol.uses.contains(Uses::REFERENCED) => elf::STB_WEAK,
            // Another name of a variable that is copied.
            _ => link.definition(name).map_or(elf::STB_GLOBAL, Sym::binding),
        }
    }

    #[inline]
    fn type_of(&self, name: NameId, definition: Option<&Sym>) -> SymbolType {
        let link = self.plan.link;
        let symbol = &link.resolution.symbols[name];
        let mention =
            || link.files[symbol.file].global_symbol(symbol.index as usize).filter(|_| symbol.kind == Kind::Undefined);
        match definition.or_else(mention).map(Sym::kind) {
            Some(elf::STT_GNU_IFUNC) if !symbol.kind.is_defined() => elf::STT_FUNC,
            Some(elf::STT_COMMON) => elf::STT_OBJECT,
            Some(kind) => kind,
            None if link.bindings.of_name[name].facts.contains(Facts::THREAD_LOCAL) => elf::STT_TLS,
            None => elf::STT_NOTYPE,
        }
    }
}
