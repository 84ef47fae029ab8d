//! What `.symtab` and `.dynsym` say of one symbol.

use crate::base::elf::{self, LE, Sym, SymbolBind, SymbolFields, SymbolOther, SymbolSection, SymbolType, Visibility};
use crate::base::ids::{NameId, OutputSectionId, SectionId, SymbolId};
use crate::base::prefetch;
use crate::layout::Image;
use crate::resolve::{LinkerDefined, SymbolFlags, SymbolKind, SymbolUses};

impl Image<'_, '_> {
    /// A symbol's entry in a symbol table, but for its name, and the full index of its section.
    #[inline]
    pub(super) fn output_symbol(&self, id: SymbolId) -> (Sym, u32) {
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
                output = self.outputs.of_synthetic(self.plan.synthetic.got_plt.call_section());
            }
            _ => {}
        }
        let index = output.map_or(0, |output| self.outputs.list[output].index);
        if index != 0 {
            symbol.st_shndx.set(LE, SymbolSection::new(index));
        }
        (symbol, index)
    }

    /// Starts to load what [`output_symbol`](Self::output_symbol) asks of a symbol's section.
    #[inline]
    pub(super) fn prefetch_section_of(&self, id: SymbolId) {
        let link = self.plan.link;
        let section = match id {
            SymbolId::Global(name) => link.bindings.of_name[name].section,
            SymbolId::Local(file, index) => link.section_of_symbol(file, index as usize).unwrap_or_default(),
        };
        if section.is_some() {
            prefetch::item(&self.plan.sections.of_file[section.file].sections, section.index as usize);
            self.plan.marks.prefetch(section);
        }
    }

    /// Its section index is right only if it has no output section.
    #[inline]
    fn global_symbol(&self, name: NameId) -> (Sym, Option<OutputSectionId>) {
        let plan = self.plan;
        let link = self.plan.link;
        let resolved = &link.resolution.symbols[name];
        let binding = &link.bindings.of_name[name];
        let definition = link.definition(name);
        let reserved = || self.outputs.of_reserved(plan, name);
        let (raw_section, output) = match resolved.kind {
            SymbolKind::Weak | SymbolKind::Unique | SymbolKind::Strong => {
                (elf::SHN_ABS, self.output_of(binding.section))
            }
            SymbolKind::LinkerDefined if binding.flags.contains(SymbolFlags::ABSOLUTE) => (elf::SHN_ABS, None),
            SymbolKind::LinkerDefined => {
                let output = self.layout.linker_defined[resolved.index as usize].output;
                (elf::SHN_ABS, output.or_else(|| self.outputs.allocated().next()))
            }
            SymbolKind::Common if link.resolution.small_commons.contains(&name) => (elf::SHN_COMMON, reserved()),
            SymbolKind::Common => (elf::SHN_X86_64_LCOMMON, reserved()),
            SymbolKind::Shared => (elf::SHN_UNDEF, reserved()),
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
        if resolved.kind == SymbolKind::Common && output.is_none() {
            // `-r` leaves it common, and then its value is its alignment.
            symbol.st_value.set(LE, link.resolution.common_alignments[&name]);
        } else {
            symbol.st_value.set(LE, self.address_of(SymbolId::Global(name)));
        }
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
            _ if link.bindings.of_name[name].flags.contains(SymbolFlags::LOCALIZED) => elf::STB_LOCAL,
            SymbolKind::Weak => elf::STB_WEAK,
            SymbolKind::Unique if !link.options.symbols.no_gnu_unique => elf::STB_GNU_UNIQUE,
            kind if kind.is_defined() || symbol.uses.needs_definition() || symbol.uses.contains(SymbolUses::FORCED) => {
                elf::STB_GLOBAL
            }
            _ if symbol.uses.contains(SymbolUses::REFERENCED) => elf::STB_WEAK,
            // Another name of a variable that is copied.
            _ => link.definition(name).map_or(elf::STB_GLOBAL, Sym::binding),
        }
    }

    #[inline]
    fn type_of(&self, name: NameId, definition: Option<&Sym>) -> SymbolType {
        let link = self.plan.link;
        let symbol = &link.resolution.symbols[name];
        // An undefined symbol has the type that its first reference gives it.
        let source = match definition {
            None if symbol.kind == SymbolKind::Undefined => {
                link.files[symbol.file].global_symbol(symbol.index as usize)
            }
            _ => definition,
        };
        match source.map(Sym::kind) {
            Some(elf::STT_GNU_IFUNC) if !symbol.kind.is_defined() => elf::STT_FUNC,
            Some(elf::STT_COMMON) => elf::STT_OBJECT,
            Some(kind) => kind,
            None if link.bindings.of_name[name].flags.contains(SymbolFlags::THREAD_LOCAL) => elf::STT_TLS,
            None if symbol.kind == SymbolKind::LinkerDefined
                && link.resolution.linker_defined[symbol.index as usize].meaning == LinkerDefined::Version =>
            {
                elf::STT_OBJECT
            }
            None => elf::STT_NOTYPE,
        }
    }
}
