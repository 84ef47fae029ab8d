//! The entries of `.dynamic`. Which ones there are depends on the other output sections, and not on addresses.

use super::list::OutputSections;
use crate::base::elf::{self, DynamicTag, Sym};
use crate::base::ids::{NameId, OutputSectionId};
use crate::options::{OutputKind, Symbolic};
use crate::plan::Plan;
use crate::resolve::init_and_fini;
use crate::synthetic::SyntheticSection;

const DT_GNU_FLAGS_1: DynamicTag = DynamicTag(0x6fff_fdf4);
const DF_GNU_1_UNIQUE: u64 = 1;

/// The value of an entry, as far as it is known before layout.
pub(crate) enum DynamicValue {
    Number(u64),
    SyntheticAddress(SyntheticSection),
    SyntheticSize(SyntheticSection),
    Address(OutputSectionId),
    Size(OutputSectionId),
    Symbol(NameId),
}

/// With the closing `DT_NULL`.
pub(super) fn size(plan: &Plan<'_>, outputs: &OutputSections<'_>) -> u64 {
    16 * (1 + dynamic_entries(plan, outputs).len() as u64)
}

pub(crate) fn dynamic_entries(plan: &Plan<'_>, outputs: &OutputSections<'_>) -> Vec<(DynamicTag, DynamicValue)> {
    let mut list = DynamicEntryList { plan, outputs, entries: Vec::new() };
    for &(tag, offset) in &plan.synthetic.dynamic_symbols.tags {
        list.add_number(tag, offset.into());
    }
    list.add_flags();
    list.add_relocation_tables();
    list.add_symbol_tables();
    list.add_initializers();
    for _ in 0..plan.link.options.dynamic.spare_tags {
        list.add_number(elf::DT_NULL, 0);
    }
    list.entries
}

struct DynamicEntryList<'r, 'a> {
    plan: &'r Plan<'a>,
    outputs: &'r OutputSections<'r>,
    entries: Vec<(DynamicTag, DynamicValue)>,
}

impl DynamicEntryList<'_, '_> {
    fn add_number(&mut self, tag: DynamicTag, number: u64) {
        self.entries.push((tag, DynamicValue::Number(number)));
    }

    fn add_unless_zero(&mut self, tag: DynamicTag, number: u64) {
        if number != 0 {
            self.add_number(tag, number);
        }
    }

    /// Adds the address of a section if the output has it, and says whether it does.
    fn add_address(&mut self, tag: DynamicTag, synthetic: SyntheticSection) -> bool {
        let is_present = self.outputs.of_synthetic(synthetic).is_some();
        if is_present {
            self.entries.push((tag, DynamicValue::SyntheticAddress(synthetic)));
        }
        is_present
    }

    fn add_size(&mut self, tag: DynamicTag, synthetic: SyntheticSection) {
        self.entries.push((tag, DynamicValue::SyntheticSize(synthetic)));
    }

    fn add_flags(&mut self) {
        let options = self.plan.link.options;
        let has_text_relocations = self.plan.marks.scan.has_text_relocations;
        let mut flags = 0;
        let mut flags_1 = options.dynamic.flags_1;
        if options.symbols.symbolic == Symbolic::All {
            flags |= elf::DF_SYMBOLIC.0;
        }
        if options.dynamic.origin {
            flags |= elf::DF_ORIGIN.0;
            flags_1 |= elf::DF_1_ORIGIN.0;
        }
        if options.dynamic.bind_now {
            flags |= elf::DF_BIND_NOW.0;
            flags_1 |= elf::DF_1_NOW.0;
        }
        if has_text_relocations {
            flags |= elf::DF_TEXTREL.0;
        }
        if self.plan.synthetic.got_plt.has_static_tls {
            flags |= elf::DF_STATIC_TLS.0;
        }
        if options.kind == OutputKind::PositionIndependent {
            flags_1 |= elf::DF_1_PIE.0;
        }
        self.add_unless_zero(elf::DT_FLAGS, flags);
        self.add_unless_zero(elf::DT_FLAGS_1, flags_1);
        if options.dynamic.unique {
            self.add_number(DT_GNU_FLAGS_1, DF_GNU_1_UNIQUE);
        }
        if !options.is_shared() && !options.dynamic.read_only {
            self.add_number(elf::DT_DEBUG, 0);
        }
        if has_text_relocations {
            self.add_number(elf::DT_TEXTREL, 0);
        }
    }

    fn add_relocation_tables(&mut self) {
        let options = self.plan.link.options;
        let [address_tag, size_tag, entry_size_tag, count_tag] = if options.dynamic.implicit_addends {
            [elf::DT_REL, elf::DT_RELSZ, elf::DT_RELENT, elf::DT_RELCOUNT]
        } else {
            [elf::DT_RELA, elf::DT_RELASZ, elf::DT_RELAENT, elf::DT_RELACOUNT]
        };
        if self.add_address(address_tag, SyntheticSection::DynamicRelocations) {
            self.add_size(size_tag, SyntheticSection::DynamicRelocations);
            self.add_number(entry_size_tag, SyntheticSection::DynamicRelocations.attributes(options).entry_size);
            self.add_unless_zero(count_tag, self.plan.synthetic.dynamic_relocations.relative_count as u64);
        }
        if self.add_address(elf::DT_RELR, SyntheticSection::PackedRelocations) {
            self.add_size(elf::DT_RELRSZ, SyntheticSection::PackedRelocations);
            self.add_number(elf::DT_RELRENT, 8);
        }
        if self.add_address(elf::DT_JMPREL, SyntheticSection::PltRelocations) {
            self.add_size(elf::DT_PLTRELSZ, SyntheticSection::PltRelocations);
            self.add_number(elf::DT_PLTREL, address_tag.0 as u64);
            self.add_address(elf::DT_PLTGOT, SyntheticSection::GotPlt);
        }
    }

    fn add_symbol_tables(&mut self) {
        let versions = &self.plan.synthetic.dynamic_symbols.versions;
        if self.add_address(elf::DT_SYMTAB, SyntheticSection::DynamicSymbols) {
            self.add_number(elf::DT_SYMENT, size_of::<Sym>() as u64);
        }
        if self.add_address(elf::DT_STRTAB, SyntheticSection::DynamicStrings) {
            self.add_size(elf::DT_STRSZ, SyntheticSection::DynamicStrings);
        }
        self.add_address(elf::DT_GNU_HASH, SyntheticSection::GnuHash);
        self.add_address(elf::DT_HASH, SyntheticSection::SysvHash);
        self.add_address(elf::DT_VERSYM, SyntheticSection::SymbolVersions);
        if self.add_address(elf::DT_VERDEF, SyntheticSection::VersionDefinitions) {
            self.add_unless_zero(elf::DT_VERDEFNUM, versions.definition_count.into());
        }
        if self.add_address(elf::DT_VERNEED, SyntheticSection::VersionNeeds) {
            self.add_unless_zero(elf::DT_VERNEEDNUM, versions.need_count.into());
        }
    }

    fn add_initializers(&mut self) {
        let link = self.plan.link;
        for (name, address_tag, size_tag) in [
            (".preinit_array", elf::DT_PREINIT_ARRAY, elf::DT_PREINIT_ARRAYSZ),
            (".init_array", elf::DT_INIT_ARRAY, elf::DT_INIT_ARRAYSZ),
            (".fini_array", elf::DT_FINI_ARRAY, elf::DT_FINI_ARRAYSZ),
        ] {
            if let Some(output) = self.outputs.named(name.as_bytes())
                && self.outputs.list[output].is_present
            {
                self.entries.push((address_tag, DynamicValue::Address(output)));
                self.entries.push((size_tag, DynamicValue::Size(output)));
            }
        }
        let [init, fini] = init_and_fini(link.options);
        for (tag, name) in [(elf::DT_INIT, init), (elf::DT_FINI, fini)] {
            if let Some(name) = link.find_defined(name) {
                self.entries.push((tag, DynamicValue::Symbol(name)));
            }
        }
    }
}
