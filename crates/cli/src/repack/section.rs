//! The `.hip_fatbin` sections of a link as fat binaries: their bundles, and the payloads that replace them.

use offld_bundler::StoredBundle;
use offld_bundler::fat_binary::{self, Obstacle, Replacement};
use offld_linker::{Diagnostics, Payload, Store, TailSection};
use rayon::prelude::*;

use crate::support::errors::locate;

/// A section whose bundles were found.
pub(super) struct SplitSection<'s, 'a> {
    pub section: &'s TailSection<'a>,
    /// In ascending order.
    pub bundles: Vec<StoredBundle<'a>>,
}

/// The sections that are understood. Each of the others adds a warning or an error.
pub(super) fn split_all<'s, 'a>(
    sections: &'s [TailSection<'a>],
    store: &Store,
    diagnostics: &mut Diagnostics,
) -> Vec<SplitSection<'s, 'a>> {
    let split = |section: &TailSection<'a>| {
        let result = fat_binary::find_bundles(section.bytes, &section.entries, &section.other_references);
        // Reading one header can map megabytes around it.
        store.release(section.bytes);
        result
    };
    let results: Vec<_> = sections.par_iter().map(split).collect();
    let mut understood = Vec::new();
    for (section, result) in sections.iter().zip(results) {
        match result {
            Ok(bundles) => understood.push(SplitSection { section, bundles }),
            Err(Obstacle::Damaged(error)) => diagnostics.append(locate(&section.input, section.bytes, error)),
            Err(Obstacle::Unknown(why)) => diagnostics.add_warning(format!(
                "{}: .hip_fatbin is not understood, and passes through unchanged: {why}",
                section.input.name
            )),
        }
    }
    understood
}

impl<'a> SplitSection<'_, 'a> {
    /// The section with each bundle replaced where there is a replacement; `None` if there is none at all.
    pub fn payload(&self, replacements: Vec<Option<Replacement<'a>>>) -> Option<Payload<'a>> {
        let joined = fat_binary::rejoin(self.section.bytes, &self.bundles, replacements)?;
        let moves = joined.moves.iter().map(|moved| (moved.old_offset, moved.new_offset)).collect();
        Some(Payload { id: self.section.id, alignment: joined.alignment, pieces: joined.pieces, moves })
    }
}
