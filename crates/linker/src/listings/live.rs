//! The sections and symbols that the listings go through.

use crate::base::elf::{self, SymbolFields};
use crate::base::ids::{SectionId, SymbolId};
use crate::plan::Plan;
use crate::sections::Role;

/// Every section that could be placed, in link order.
pub(super) fn placed<'p>(plan: &'p Plan<'_>) -> impl Iterator<Item = SectionId> + 'p {
    let in_file = |&file| (0..plan.sections.of_file[file].sections.len()).map(move |index| SectionId::new(file, index));
    plan.link
        .resolution
        .objects
        .iter()
        .flat_map(in_file)
        .filter(|&section| plan.sections[section].role.contains(Role::PLACED))
}

/// The symbols in sections that are kept, in link order, each with its section, size and name.
pub(super) fn defined_symbols<'p>(plan: &'p Plan<'_>) -> impl Iterator<Item = (SectionId, SymbolId, u64, &'p [u8])> {
    plan.link.resolution.objects.iter().filter(|&&file| !plan.sections.of_file[file].sections.is_empty()).flat_map(
        move |&file| {
            let rules = plan.rules().in_file(file);
            rules.object.symbols.iter().enumerate().filter_map(move |(index, symbol)| {
                let (section, referent) =
                    (SectionId::new(file, rules.object.section_of(index, symbol)), rules.referent(index)?);
                let is_own = section.is_some() && referent.section == section && symbol.kind() != elf::STT_SECTION;
                (is_own && plan.is_kept(section))
                    .then(|| (section, referent.symbol, symbol.size(), rules.object.symbol_name(symbol)))
            })
        },
    )
}
