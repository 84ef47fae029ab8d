//! Words for the symbols and relocations that errors name.

use crate::base::elf::{self, SymbolFields};
use crate::base::ids::{SectionId, SymbolId};
use crate::resolve::Resolved;
use crate::target::Target;

/// Later errors of a kind come without source lines and hints, which are slow to find.
pub(super) const DETAILED: usize = 20;

/// What an error calls the target of a relocation. It displays as `symbol 'name'`, `section 'name'` or `local symbol`.
pub(crate) enum SymbolDescription {
    Named(String),
    Section(String),
    Unnamed,
}

impl SymbolDescription {
    /// The name alone, if it is a symbol's.
    pub fn bare(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            _ => self.to_string(),
        }
    }
}

impl std::fmt::Display for SymbolDescription {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(name) => write!(formatter, "symbol '{name}'"),
            Self::Section(name) => write!(formatter, "section '{name}'"),
            Self::Unnamed => formatter.write_str("local symbol"),
        }
    }
}

pub(crate) fn describe(link: &Resolved<'_>, symbol: SymbolId) -> SymbolDescription {
    let (file, index) = match symbol {
        SymbolId::Global(name) => return SymbolDescription::Named(link.spell_global(name)),
        SymbolId::Local(file, index) => (file, index as usize),
    };
    let object = &link.files[file].object;
    match object.symbols.get(index) {
        Some(symbol) if symbol.kind() == elf::STT_SECTION => {
            let section = SectionId::new(file, object.section_of(index, symbol));
            SymbolDescription::Section(link.section_name(section).into_owned())
        }
        Some(symbol) if !object.symbol_name(symbol).is_empty() => {
            SymbolDescription::Named(link.spell(object.symbol_name(symbol)))
        }
        _ => SymbolDescription::Unnamed,
    }
}

/// The line that says which file defines a symbol, if one does.
pub(crate) fn defined_in(link: &Resolved<'_>, symbol: SymbolId) -> String {
    let file = match symbol {
        SymbolId::Global(name) if link.definition(name).is_none() => return String::new(),
        SymbolId::Global(name) => link.resolution.symbols[name].file,
        SymbolId::Local(file, _) => file,
    };
    format!("\n>>> defined in {}", link.files[file].input.name)
}

pub(crate) fn relocation_name(target: &Target, number: u32) -> String {
    match target.relocation(number).name {
        "" => format!("({number})"),
        name => name.to_owned(),
    }
}
