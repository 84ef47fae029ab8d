//! The sections and symbols that the listings go through.

use crate::base::elf::{self, SymbolFields};
use crate::base::ids::{SectionId, SymbolId};
use crate::plan::Plan;
use crate::sections::SectionRole;

/// A symbol in a section that is kept.
pub(super) struct DefinedSymbol<'p> {
    pub id: SymbolId,
    pub section: SectionId,
    pub size: u64,
    pub name: &'p [u8],
}

/// Every section that could be placed, in link order.
pub(super) fn placed<'p>(plan: &'p Plan<'_>) -> impl Iterator<Item = SectionId> + 'p {
    let in_file = |&file| (0..plan.sections.of_file[file].sections.len()).map(move |index| SectionId::new(file, index));
    let all = plan.link.resolution.objects.iter().flat_map(in_file);
    all.filter(|&section| plan.sections[section].role.contains(SectionRole::PLACED))
}

/// In link order.
pub(super) fn defined_symbols<'p>(plan: &'p Plan<'_>) -> Vec<DefinedSymbol<'p>> {
    let mut symbols = Vec::new();
    for &file in &plan.link.resolution.objects {
        // A `--just-symbols` file gives no sections.
        if plan.sections.of_file[file].sections.is_empty() {
            continue;
        }
        let scanner = plan.scanner().in_file(file);
        for (index, symbol) in scanner.object.symbols.iter().enumerate() {
            let section = SectionId::new(file, scanner.object.section_of(index, symbol));
            let Some(target) = scanner.target_of(index) else { continue };
            let is_own = section.is_some() && target.section == section && symbol.kind() != elf::STT_SECTION;
            if is_own && plan.is_kept(section) {
                let name = scanner.object.symbol_name(symbol);
                symbols.push(DefinedSymbol { id: target.symbol, section, size: symbol.size(), name });
            }
        }
    }
    symbols
}
