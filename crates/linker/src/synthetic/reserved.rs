//! Zeroed space that the linker sets aside: for common symbols, and for a program's copies of library variables.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::kinds::SyntheticSection;
use crate::base::diagnostics::Diagnostics;
use crate::base::elf::{self, Sym, SymbolFields, Visibility, align_up};
use crate::base::ids::{BinId, FileId, NameId};
use crate::elf_file::SharedFile;
use crate::input::SymbolClass;
use crate::options::CommonOrder;
use crate::resolve::{Resolved, SymbolFlags, SymbolKind};
use crate::sections::{Bins, LiveMarks, SymbolNeeds};

/// Where a symbol's space is.
#[derive(Clone, Copy)]
pub(crate) struct ReservedPlace {
    pub section: SyntheticSection,
    /// An index in [`ReservedSpace::common_groups`], if the space is there and not in `section`.
    pub group: Option<usize>,
    pub offset: u64,
}

/// The common symbols that a script's pattern takes from the rest by the names of their files.
pub(crate) struct CommonGroup {
    pub bin: BinId,
    pub extent: ReservedExtent,
}

/// How much is set aside in one section.
#[derive(Clone, Copy)]
pub(crate) struct ReservedExtent {
    pub size: u64,
    pub alignment: u64,
}

impl ReservedExtent {
    const EMPTY: Self = Self { size: 0, alignment: 1 };

    /// Gives the offset of the new space.
    fn grow(&mut self, size: u64, alignment: u64) -> u64 {
        // An absurd size must not wrap around: layout reports it.
        let offset = align_up(self.size, alignment).max(self.size);
        self.size = offset.saturating_add(size);
        self.alignment = self.alignment.max(alignment);
        offset
    }
}

#[derive(Default)]
pub(crate) struct ReservedSpace {
    pub common_groups: Vec<CommonGroup>,
    pub places: HashMap<NameId, ReservedPlace>,
    /// The symbols that get a copy relocation.
    pub copies: Vec<NameId>,
    extents: HashMap<SyntheticSection, ReservedExtent>,
}

impl ReservedSpace {
    pub(super) fn new(link: &Resolved<'_>, bins: &Bins<'_>, marks: &LiveMarks, diagnostics: &mut Diagnostics) -> Self {
        let mut reserved = Self::default();
        reserved.add_commons(link, bins, marks);
        if !link.options.is_shared() {
            for name in marks.names_that_need(SymbolNeeds::COPY | SymbolNeeds::CANONICAL) {
                reserved.stand_in_for(link, name, marks.needs(name).contains(SymbolNeeds::COPY), diagnostics);
            }
        }
        reserved
    }

    /// `-r` leaves common symbols as they are, unless it is told to define them.
    pub(super) fn for_relocatable(link: &Resolved<'_>, bins: &Bins<'_>, marks: &LiveMarks) -> Self {
        let mut reserved = Self::default();
        if link.options.symbols.define_commons || link.options.script.defines_commons {
            reserved.add_commons(link, bins, marks);
        }
        reserved
    }

    pub fn extent(&self, section: SyntheticSection) -> Option<ReservedExtent> {
        self.extents.get(&section).copied()
    }

    fn allocate(&mut self, section: SyntheticSection, size: u64, alignment: u64) -> ReservedPlace {
        let offset = self.extents.entry(section).or_insert(ReservedExtent::EMPTY).grow(size, alignment);
        ReservedPlace { section, group: None, offset }
    }

    fn allocate_in_bin(&mut self, bin: BinId, size: u64, alignment: u64) -> ReservedPlace {
        let group = self.common_groups.iter().position(|group| group.bin == bin).unwrap_or_else(|| {
            self.common_groups.push(CommonGroup { bin, extent: ReservedExtent::EMPTY });
            self.common_groups.len() - 1
        });
        let offset = self.common_groups[group].extent.grow(size, alignment);
        ReservedPlace { section: SyntheticSection::Commons, group: Some(group), offset }
    }

    fn add_commons(&mut self, link: &Resolved<'_>, bins: &Bins<'_>, marks: &LiveMarks) {
        let alignments = &link.resolution.common_alignments;
        let mut names: Vec<NameId> = alignments.keys().copied().collect();
        names.sort_unstable();
        match link.options.symbols.common_order {
            Some(CommonOrder::Ascending) => names.sort_by_key(|name| alignments[name]),
            Some(CommonOrder::Descending) => names.sort_by_key(|name| Reverse(alignments[name])),
            None => {}
        }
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
            let file = &link.files[link.resolution.symbols[name].file];
            let place = if section == SyntheticSection::Commons
                && let Some(bin) = bins.for_commons_of(file)
            {
                self.allocate_in_bin(bin, link.size_of(name), alignments[&name])
            } else {
                self.allocate(section, link.size_of(name), alignments[&name])
            };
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
        let may_have_two_addresses = is_copied && link.options.sections.ignore_data_address_equality;
        if symbol.visibility() == Visibility::Protected && !may_have_two_addresses {
            return diagnostics
                .add(link.options.checks.error_policy(), refuse("cannot preempt symbol:", "where it is protected"));
        }
        if !is_copied || self.places.contains_key(&name) {
            return;
        }
        if symbol.size() == 0 || symbol.raw_section() == elf::SHN_ABS {
            let why =
                if symbol.size() == 0 { "which gives it no size" } else { "where it is a number, not a variable" };
            let message = refuse("cannot create a copy relocation for symbol", why);
            return diagnostics.add(link.options.checks.error_policy(), message);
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
