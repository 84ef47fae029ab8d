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
use self::eh_frame::EhFrame;
pub(crate) use self::eh_frame::{EhFramePart, PlacedRecord, live_fdes};
use self::got_plt::GotPlt;
pub(crate) use self::got_plt::{GotEntry, GotSlot, GotValue, LOADER_WORDS};
pub(crate) use self::hashes::{bloom_words, bucket_count};
pub(crate) use self::kinds::{PART_ENTRIES, SectionAttributes, SyntheticSection};
pub(crate) use self::notes::BUILD_ID_OFFSET;
pub(crate) use self::reserved::ReservedExtent;
use self::reserved::ReservedSpace;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::resolve::Resolved;
use crate::sections::{LiveMarks, RelocationScanner};
use crate::target::x86_64::properties::GnuProperties;

#[derive(Default)]
pub(crate) struct SyntheticSections {
    pub eh_frame: EhFrame,
    pub reserved: ReservedSpace,
    pub got_plt: GotPlt,
    pub dynamic_symbols: DynamicSymbols,
    pub dynamic_relocations: DynamicRelocations,
    /// The sections whose bytes depend on no address.
    fixed: Vec<(SyntheticSection, Vec<u8>)>,
}

impl SyntheticSections {
    pub fn new(scanner: RelocationScanner<'_, '_>, marks: &LiveMarks, diagnostics: &mut Diagnostics) -> Result<Self> {
        let _span = tracing::info_span!("allocate").entered();
        let link = scanner.link;
        let objects = if scanner.target.is_host() { &link.resolution.objects[..] } else { &[] };
        let stated =
            objects.iter().map(|&file| (&link.files[file].input.name, scanner.sections.of_file[file].properties));
        let properties = GnuProperties::merge(link.options, stated, diagnostics);
        let fixed = notes::fixed_contents(link, properties);
        if link.options.is_relocatable() {
            diagnostics.check()?;
            let reserved = ReservedSpace::for_relocatable(link, &scanner.sections.bins, marks);
            return Ok(Self { fixed, reserved, ..Self::default() });
        }
        let reserved = ReservedSpace::new(link, &scanner.sections.bins, marks, diagnostics);
        let plan_eh_frame = || EhFrame::new(scanner, marks);
        let plan_got_plt = || GotPlt::new(scanner, marks, properties);
        let plan_symbols = || DynamicSymbols::new(link, marks, &reserved);
        let (eh_frame, (got_plt, dynamic_symbols)) =
            rayon::join(plan_eh_frame, || rayon::join(plan_got_plt, plan_symbols));
        let dynamic_symbols = dynamic_symbols?;
        let dynamic_relocations = DynamicRelocations::new(scanner, marks, &got_plt, &reserved);
        diagnostics.check()?;
        Ok(Self { eh_frame, reserved, got_plt, dynamic_symbols, dynamic_relocations, fixed })
    }

    /// The bytes of a section that the output has, if they are known before layout.
    pub fn fixed_contents(&self, synthetic: SyntheticSection) -> Option<&[u8]> {
        let versions = &self.dynamic_symbols.versions;
        match synthetic {
            SyntheticSection::VersionDefinitions if !versions.definitions.is_empty() => Some(&versions.definitions),
            SyntheticSection::VersionNeeds if !versions.needs.is_empty() => Some(&versions.needs),
            _ => self.fixed.iter().find(|(other, _)| *other == synthetic).map(|(_, bytes)| &bytes[..]),
        }
    }

    /// The sizes of a section's parts; none if the output does not have it. Layout sets those given as 0 here.
    pub fn part_sizes(&self, synthetic: SyntheticSection, link: &Resolved<'_>) -> Vec<u64> {
        if let Some(bytes) = self.fixed_contents(synthetic) {
            return vec![bytes.len() as u64];
        }
        let options = link.options;
        let is_dynamic = link.bindings.is_dynamic;
        let unless_empty = |size: u64| if size == 0 { Vec::new() } else { vec![size] };
        match synthetic {
            SyntheticSection::DynamicSymbols
            | SyntheticSection::DynamicStrings
            | SyntheticSection::SymbolVersions
            | SyntheticSection::GnuHash
            | SyntheticSection::SysvHash
                if is_dynamic =>
            {
                self.dynamic_symbols.part_sizes(synthetic, options)
            }
            SyntheticSection::DynamicRelocations => self.dynamic_relocations.part_sizes(),
            SyntheticSection::PackedRelocations if self.dynamic_relocations.has_packed => vec![0],
            SyntheticSection::Dynamic if is_dynamic => vec![0],
            SyntheticSection::EhFrame => self.eh_frame.part_sizes(),
            SyntheticSection::EhFrameHeader if options.sections.eh_frame_header => {
                unless_empty(self.eh_frame.header_size())
            }
            SyntheticSection::Got
            | SyntheticSection::GotPlt
            | SyntheticSection::Plt
            | SyntheticSection::PltSec
            | SyntheticSection::PltRelocations => unless_empty(self.got_plt.size(synthetic, options)),
            _ => self.reserved.extent(synthetic).map_or_else(Vec::new, |extent| vec![extent.size]),
        }
    }
}
