//! Zeroed space that the linker sets aside: for common symbols, and for a program's copies of library variables.

use hashbrown::HashMap;

use super::Table;
use crate::diagnostics::Diagnostics;
use crate::elf::{self, Sym, SymbolFields, align_up};
use crate::files::Class;
use crate::ids::NameId;
use crate::mark::{Marks, Needs};
use crate::options::Visibility;
use crate::resolve::{Facts, Kind, Resolved};

#[derive(Default)]
pub(crate) struct Reserved {
    /// The table and the offset in it of each symbol that has space.
    pub places: HashMap<NameId, (Table, u64)>,
    /// The symbols that get a copy relocation.
    pub copies: Vec<NameId>,
    /// Each table's size and alignment.
    extents: HashMap<Table, (u64, u64)>,
}

impl Reserved {
    pub(super) fn new(link: &Resolved<'_>, marks: &Marks, found: &mut Diagnostics) -> Self {
        let mut reserved = Self::default();
        reserved.add_commons(link, marks);
        if !link.options.is_shared() {
            for name in marks.names_that_need(Needs::COPY | Needs::CANONICAL) {
                reserved.stand_in_for(link, name, marks.needs(name).contains(Needs::COPY), found);
            }
        }
        reserved
    }

    pub fn extent(&self, table: Table) -> Option<(u64, u64)> {
        self.extents.get(&table).copied()
    }

    fn allocate(&mut self, table: Table, size: u64, alignment: u64) -> (Table, u64) {
        let extent = self.extents.entry(table).or_insert((0, 1));
        let offset = align_up(extent.0, alignment).max(extent.0);
        *extent = (offset.saturating_add(size), extent.1.max(alignment));
        (table, offset)
    }

    fn add_commons(&mut self, link: &Resolved<'_>, marks: &Marks) {
        let mut commons: Vec<(NameId, u64)> =
            link.resolution.common_alignments.iter().map(|(&name, &it)| (name, it)).collect();
        commons.sort_unstable();
        for (name, alignment) in commons {
            let is_live = !link.options.sections.gc || marks.needs(name).contains(Needs::REACHED);
            let Some(symbol) =
                link.definition(name).filter(|_| is_live && link.resolution.symbols[name].kind == Kind::Common)
            else {
                continue;
            };
            let table = match (symbol.kind(), symbol.raw_section()) {
                (elf::STT_TLS, _) => Table::ThreadCommons,
                (_, elf::SHN_LARGE_COMMON) => Table::LargeCommons,
                _ => Table::Commons,
            };
            let place = self.allocate(table, link.size_of(name), alignment);
            self.places.insert(name, place);
        }
    }

    /// Checks that the program may have its own address for a library's symbol, and makes room for a copy.
    fn stand_in_for(&mut self, link: &Resolved<'_>, name: NameId, is_copied: bool, found: &mut Diagnostics) {
        let id = link.resolution.symbols[name].file;
        let (Some(library), Some(symbol)) = (link.files[id].library(), link.definition(name)) else { return };
        let refuse = |what: &str, why: &str| {
            let (name, file) = (link.spell_global(name), &link.files[id].input.name);
            format!("{what} {name}\n>>> defined in {file}, {why}; compile the code that uses it with -fPIC")
        };
        if symbol.visibility() == Visibility::Protected {
            return found.add_error(refuse("cannot preempt symbol:", "where it is protected"));
        }
        if !is_copied || self.places.contains_key(&name) {
            return;
        }
        if symbol.size() == 0 {
            return found.add_error(refuse("cannot create a copy relocation for symbol", "which gives it no size"));
        }
        // Other names of the variable must move with it, or the library would keep using the original.
        let is_alias = |other: &Sym| {
            other.value() == symbol.value()
                && other.kind() != elf::STT_TLS
                && other.raw_section() == symbol.raw_section()
        };
        let all = library.symbols.iter().zip(&link.files[id].globals).zip(&link.names.of_file[id]);
        let listed =
            all.filter(|((other, global), _)| global.class == Class::Defined && is_alias(other)).map(|(_, &name)| name);
        let versioned = link
            .resolution
            .versioned
            .iter()
            .copied()
            .filter(|&name| link.bindings.of_name[name].facts.contains(Facts::IMPORTED));
        let is_from_here =
            |&name: &NameId| link.resolution.symbols[name].file == id && link.definition(name).is_some_and(is_alias);
        let aliases: Vec<NameId> = listed.chain(versioned).filter(is_from_here).collect();
        let size =
            aliases.iter().filter_map(|&alias| link.definition(alias)).map(Sym::size).fold(symbol.size(), u64::max);
        let table = if library.is_read_only(symbol) { Table::ReadOnlyCopies } else { Table::Copies };
        let place = self.allocate(table, size, library.alignment_of(symbol));
        self.places.extend(aliases.into_iter().chain([name]).map(|alias| (alias, place)));
        self.copies.push(name);
    }
}
