//! Plans the synthetic sections, which the linker makes itself. That gives their sizes; `write` gives their bytes.
//!
//! A large one comes in parts, which are written in parallel like input sections.

mod dynamic_entry;
mod dynamic_relocations;
mod dynamic_symbols;
mod eh_frame;
mod got_plt;
mod hashes;
mod kinds;
mod notes;
mod reserved;
mod versions;

use self::dynamic_relocations::DynamicRelocations;
pub(crate) use self::dynamic_relocations::{RelocationPart, for_each_relative};
pub(crate) use self::dynamic_symbols::DynamicSymbols;
use self::eh_frame::Unwind;
pub(crate) use self::eh_frame::{EhFramePart, PlacedRecord, live_fdes};
use self::got_plt::Slots;
pub(crate) use self::got_plt::{GotEntry, GotValue, LOADER_WORDS, Slot};
pub(crate) use self::hashes::{bloom_words, bucket_count};
pub(crate) use self::kinds::{PART_ENTRIES, Shape, Table};
pub(crate) use self::notes::BUILD_ID_OFFSET;
use self::reserved::Reserved;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::resolve::Resolved;
use crate::sections::{Marks, Rules};
use crate::target::x86_64::properties::Properties;

#[derive(Default)]
pub(crate) struct Tables {
    pub unwind: Unwind,
    pub reserved: Reserved,
    pub slots: Slots,
    pub dynamic_symbols: DynamicSymbols,
    pub dynamic_relocations: DynamicRelocations,
    /// The sections whose bytes depend on no address.
    fixed: Vec<(Table, Vec<u8>)>,
}

impl Tables {
    pub fn new(rules: Rules<'_, '_>, marks: &Marks, found: &mut Diagnostics) -> Result<Self> {
        let _span = tracing::info_span!("allocate").entered();
        let link = rules.link;
        let objects = if rules.target.is_host() { &link.resolution.objects[..] } else { &[] };
        let stated =
            objects.iter().map(|&file| (&link.files[file].input.name, rules.sections.of_file[file].properties));
        let properties = Properties::merge(link.options, stated, found);
        let fixed = notes::fixed_contents(link, properties);
        if link.options.is_relocatable() {
            found.check()?;
            return Ok(Self { fixed, ..Self::default() });
        }
        let reserved = Reserved::new(link, marks, found);
        let plan_unwind = || Unwind::new(rules, marks);
        let plan_slots = || Slots::new(rules, marks, properties);
        let plan_symbols = || DynamicSymbols::new(link, marks, &reserved);
        let (unwind, (slots, dynamic_symbols)) = rayon::join(plan_unwind, || rayon::join(plan_slots, plan_symbols));
        let dynamic_symbols = dynamic_symbols?;
        let dynamic_relocations = DynamicRelocations::new(rules, marks, &slots, &reserved);
        found.check()?;
        Ok(Self { unwind, reserved, slots, dynamic_symbols, dynamic_relocations, fixed })
    }

    /// The bytes of a section that the output has, if they are known before layout.
    pub fn fixed_contents(&self, table: Table) -> Option<&[u8]> {
        let versions = &self.dynamic_symbols.versions;
        match table {
            Table::VersionDefinitions if !versions.definitions.is_empty() => Some(&versions.definitions),
            Table::VersionNeeds if !versions.needs.is_empty() => Some(&versions.needs),
            _ => self.fixed.iter().find(|(other, _)| *other == table).map(|(_, bytes)| &bytes[..]),
        }
    }

    /// The sizes of a section's parts; none if the output does not have it. Layout sets those given as 0 here.
    pub fn part_sizes(&self, table: Table, link: &Resolved<'_>) -> Vec<u64> {
        if let Some(bytes) = self.fixed_contents(table) {
            return vec![bytes.len() as u64];
        }
        let options = link.options;
        let is_dynamic = link.bindings.is_dynamic;
        let unless_empty = |size: u64| if size == 0 { Vec::new() } else { vec![size] };
        match table {
            Table::DynamicSymbols
            | Table::DynamicStrings
            | Table::SymbolVersions
            | Table::GnuHash
            | Table::SysvHash
                if is_dynamic =>
            {
                self.dynamic_symbols.part_sizes(table, options)
            }
            Table::DynamicRelocations => self.dynamic_relocations.part_sizes(),
            Table::PackedRelocations if self.dynamic_relocations.has_packed => vec![0],
            Table::Dynamic if is_dynamic => vec![0],
            Table::Unwind => self.unwind.part_sizes(),
            Table::UnwindHeader if options.sections.eh_frame_header => unless_empty(self.unwind.header_size()),
            Table::Got | Table::GotPlt | Table::Plt | Table::TrackedPlt | Table::PltRelocations => {
                unless_empty(self.slots.size(table, options))
            }
            _ => self.reserved.extent(table).map_or_else(Vec::new, |extent| vec![extent.size]),
        }
    }
}
