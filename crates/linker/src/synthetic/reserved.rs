//! Zeroed space that the linker sets aside: for common symbols, and for a program's copies of library variables.

use hashbrown::HashMap;

use super::kinds::SyntheticSection;
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, Sym, SymbolFields, Visibility, align_up};
use crate::base::ids::{FileId, NameId};
use crate::elf_file::SharedFile;
use crate::input::SymbolClass;
use crate::resolve::{Resolved, SymbolFlags, SymbolKind};
use crate::sections::{LiveMarks, SymbolNeeds};

/// Where a symbol's space is.
#[derive(Clone, Copy)]
pub(crate) struct ReservedPlace {
    pub section: SyntheticSection,
    pub offset: u64,
}

/// How much is set aside in one section.
#[derive(Clone, Copy)]
pub(crate) struct ReservedExtent {
    pub size: u64,
    pub alignment: u64,
}

#[derive(Default)]
pub(crate) struct ReservedSpace {
    pub places: HashMap<NameId, ReservedPlace>,
    /// The symbols that get a copy relocation.
    pub copies: Vec<NameId>,
    extents: HashMap<SyntheticSection, ReservedExtent>,
}

impl ReservedSpace {
    pub(super) fn new(link: &Resolved<'_>, marks: &LiveMarks, diagnostics: &mut Diagnostics) -> Self {
        let mut reserved = Self::default();
        reserved.add_commons(link, marks);
        if !link.options.is_shared() {
            for name in marks.names_that_need(SymbolNeeds::COPY | SymbolNeeds::CANONICAL) {
                reserved.stand_in_for(link, name, marks.needs(name).contains(SymbolNeeds::COPY), diagnostics);
            }
        }
        reserved
    }

    pub fn extent(&self, section: SyntheticSection) -> Option<ReservedExtent> {
        self.extents.get(&section).copied()
    }

    fn allocate(&mut self, section: SyntheticSection, size: u64, alignment: u64) -> ReservedPlace {
        let extent = self.extents.entry(section).or_insert(ReservedExtent { size: 0, alignment: 1 });
        // An absurd size must not wrap around: layout reports it.
        let offset = align_up(extent.size, alignment).max(extent.size);
        extent.size = offset.saturating_add(size);
        extent.alignment = extent.alignment.max(alignment);
        ReservedPlace { section, offset }
    }

    fn add_commons(&mut self, link: &Resolved<'_>, marks: &LiveMarks) {
        let alignments = &link.resolution.common_alignments;
        let mut names: Vec<NameId> = alignments.keys().copied().collect();
        names.sort_unstable();
        for name in names {
            let is_live = !link.options.sections.gc || marks.needs(name).contains(SymbolNeeds::REACHED);
            if !is_live || link.resolution.symbols[name].kind != SymbolKind::Common {
                continue;
            }
            let Some(symbol) = link.definition(name) else { continue };
            let section = if symbol.kind() == elf::STT_TLS {
                SyntheticSection::ThreadCommons
            } else if link.resolution.small_commons.contains(&name) {
                SyntheticSection::Commons
            } else {
                SyntheticSection::LargeCommons
            };
            let place = self.allocate(section, link.size_of(name), alignments[&name]);
            self.places.insert(name, place);
        }
    }

    /// Checks that the program may have its own address for a library's symbol, and makes room for a copy.
    fn stand_in_for(&mut self, link: &Resolved<'_>, name: NameId, is_copied: bool, diagnostics: &mut Diagnostics) {
        let id = link.resolution.symbols[name].file;
        let Some(library) = link.files[id].library() else { return };
        let Some(symbol) = link.definition(name) else { return };
        let refuse = |what: &str, why: &str| {
            let name = link.spell_global(name);
            let file = &link.files[id].input.name;
            format!("{what} {name}\n>>> defined in {file}, {why}; compile the code that uses it with -fPIC")
        };
        if symbol.visibility() == Visibility::Protected {
            return diagnostics.add_error(refuse("cannot preempt symbol:", "where it is protected"));
        }
        if !is_copied || self.places.contains_key(&name) {
            return;
        }
        if symbol.size() == 0 {
            return diagnostics
                .add_error(refuse("cannot create a copy relocation for symbol", "which gives it no size"));
        }
        // Other names of the variable must move with it, or the library would keep using the original.
        let aliases = aliases_of(link, id, library, symbol);
        let size =
            aliases.iter().filter_map(|&alias| link.definition(alias)).map(Sym::size).fold(symbol.size(), u64::max);
        let section =
            if library.is_read_only(symbol) { SyntheticSection::ReadOnlyCopies } else { SyntheticSection::Copies };
        let place = self.allocate(section, size, library.alignment_of(symbol));
        for alias in aliases {
            self.places.insert(alias, place);
        }
        self.places.insert(name, place);
        self.copies.push(name);
    }
}

/// The names that resolve to the same variable of a library as `symbol`.
fn aliases_of(link: &Resolved<'_>, file: FileId, library: &SharedFile<'_>, symbol: &Sym) -> Vec<NameId> {
    let is_alias = |other: &Sym| {
        other.value() == symbol.value() && other.kind() != elf::STT_TLS && other.raw_section() == symbol.raw_section()
    };
    let mut names = Vec::new();
    for (index, other) in library.symbols.iter().enumerate() {
        if link.files[file].globals[index].class == SymbolClass::Defined && is_alias(other) {
            names.push(link.names.of_file[file][index]);
        }
    }
    // The library lists `name@version` under its plain name.
    for &name in &link.resolution.versioned {
        if link.bindings.of_name[name].flags.contains(SymbolFlags::IMPORTED) {
            names.push(name);
        }
    }
    names.retain(|&name| link.resolution.symbols[name].file == file && link.definition(name).is_some_and(is_alias));
    names
}
