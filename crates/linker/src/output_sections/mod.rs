//! Output sections: what each holds and in what order they stand. Nothing here has an address yet.

mod assemble;
mod call_graph;
mod checks;
mod dynamic;
mod gather;
mod list;
mod order;
mod relocations;
mod section;
mod sort;
mod symtab;

pub(crate) use self::dynamic::{DynamicValue, dynamic_entries};
pub(crate) use self::list::OutputSections;
pub(crate) use self::order::is_relro;
pub(crate) use self::relocations::{KeptRelocation, kept_relocations};
pub(crate) use self::section::{
    LayoutStep, MemberSource, OutputSection, RelocatedMember, SectionLink, SectionMember, SectionStep,
};
pub(crate) use self::symtab::{SymbolTable, SymtabEntry, written_name};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf;
use crate::plan::Plan;
use crate::synthetic::SyntheticSection;

impl<'a> OutputSections<'a> {
    pub fn new(plan: &Plan<'a>, diagnostics: &mut Diagnostics) -> Result<(Self, SymbolTable)> {
        let span = tracing::info_span!("gather").entered();
        let mut bins = gather::run(plan, diagnostics);
        sort::run(plan, &mut bins, diagnostics);
        let mut outputs = Self { of_bin: vec![None; bins.len()].into(), ..Self::default() };
        for description in &plan.link.options.script.outputs {
            outputs.add_described(plan, description, &mut bins);
        }
        outputs.add_orphans(plan, bins, diagnostics);
        outputs.settle_attributes(plan);
        checks::run(plan, &outputs, diagnostics);
        order::run(plan, &mut outputs, diagnostics);
        relocations::add(plan, &mut outputs);
        drop(span);
        let symbols = SymbolTable::new(plan, &outputs)?;
        outputs.add_last_sections(plan, &symbols)?;
        diagnostics.check()?;
        Ok((outputs, symbols))
    }

    /// Adds the sections that describe the others, and numbers and names all sections.
    fn add_last_sections(&mut self, plan: &Plan<'a>, symbols: &SymbolTable) -> Result<()> {
        let has_index = plan.link.options.sections.gdb_index && self.named(b".debug_info").is_some();
        // The margin is for the null section and those that are added here.
        let needs_long_indexes = self.in_order().count() + 8 >= usize::from(elf::SHN_LORESERVE);
        let mut last = Vec::new();
        if has_index {
            last.push((SyntheticSection::GdbIndex, vec![0]));
        }
        last.push((SyntheticSection::Symbols, symbols.part_sizes(SyntheticSection::Symbols)));
        if needs_long_indexes {
            last.push((
                SyntheticSection::SymbolSectionIndexes,
                symbols.part_sizes(SyntheticSection::SymbolSectionIndexes),
            ));
        }
        if !plan.link.options.layout.no_section_headers {
            last.push((SyntheticSection::SectionNames, vec![0]));
        }
        last.push((SyntheticSection::Strings, symbols.part_sizes(SyntheticSection::Strings)));
        for (synthetic, sizes) in last {
            if !sizes.is_empty() {
                let id = self.add_synthetic(plan, synthetic, sizes);
                self.steps.push(LayoutStep::Output(id));
            }
        }
        self.names.push(0);
        for (index, id) in (1..).zip(self.in_order().collect::<Vec<_>>()) {
            let output = &mut self.list[id];
            output.index = index;
            output.name_offset = u32::try_from(self.names.len())
                .map_err(|_| Diagnostics::error("the names of the sections pass 4 GiB"))?;
            self.names.extend(output.name.iter().chain(&[0]));
        }
        self.resize(SyntheticSection::SectionNames, self.names.len() as u64);
        self.resize(SyntheticSection::Dynamic, dynamic::size(plan, self));
        Ok(())
    }
}
