//! Words the errors that the passes find, in lld's form, with where they are and what to do.

mod problems;
mod refusals;
mod site;
mod undefined;

pub(crate) use self::problems::{Cause, Problem, report_problems};
pub(crate) use self::site::Site;
use crate::diagnostics::Diagnostics;
use crate::elf::{self, SymbolFields};
use crate::ids::SymbolId;
use crate::mark::Findings;
use crate::relocation::Rules;
use crate::resolve::Resolved;
use crate::target::Target;

/// Later errors of a kind come without source lines and hints, which are slow to find.
const DETAILED: usize = 20;

/// Reports what marking found. `-r` leaves all of it to the final link.
pub(crate) fn report_findings(rules: Rules<'_, '_>, findings: &Findings, found: &mut Diagnostics) {
    if !rules.link.options.is_relocatable() {
        undefined::report(rules.link, &findings.missing, found);
        refusals::report(rules, &findings.refusals, found);
    }
}

/// `symbol 'name'`, `local symbol` or `section 'name'`.
fn describe(link: &Resolved<'_>, symbol: SymbolId) -> String {
    let (file, index) = match symbol {
        SymbolId::Global(name) => return format!("symbol '{}'", link.spell_global(name)),
        SymbolId::Local(file, index) => (file, index as usize),
    };
    let object = &link.files[file].object;
    match object.symbols.get(index) {
        Some(symbol) if symbol.kind() == elf::STT_SECTION => {
            format!("section '{}'", elf::show(object.name(&object.headers[object.section_of(index, symbol)])))
        }
        Some(symbol) if !object.symbol_name(symbol).is_empty() => {
            format!("symbol '{}'", link.spell(object.symbol_name(symbol)))
        }
        _ => "local symbol".to_owned(),
    }
}

/// The line that says which file defines a symbol, if one does.
fn defined_in(link: &Resolved<'_>, symbol: SymbolId) -> String {
    let file = match symbol {
        SymbolId::Global(name) => link.definition(name).map(|_| link.resolution.symbols[name].file),
        SymbolId::Local(file, _) => Some(file),
    };
    file.map_or_else(String::new, |file| format!("\n>>> defined in {}", link.files[file].input.name))
}

fn relocation_name(target: &Target, number: u32) -> String {
    Some(target.relocation(number).name)
        .filter(|name| !name.is_empty())
        .map_or_else(|| format!("({number})"), str::to_owned)
}
