//! A fat binary to repack, and the bundles in it.

use offld_bundler::StoredBundle;
use offld_bundler::fat_binary::{Obstacle, find_bundles};
use offld_linker::{Diagnostics, Input, Store};
use rayon::prelude::*;

use crate::support::errors::locate;

/// The contents of one `.hip_fatbin`, and what leads into them. No link need be behind it.
pub(crate) struct FatBinary<'s, 'a> {
    /// The file that holds it, for messages.
    pub input: &'s Input<'a>,
    pub bytes: &'a [u8],
    /// The offsets that wrappers point to; ascending, without repeats.
    pub pointers: &'s [u64],
    /// The offsets that symbols and other relocations lead to; likewise.
    pub other_references: &'s [u64],
}

/// The bundles of each fat binary, in ascending order. One that is not understood has none, and adds a warning or an
/// error.
pub(super) fn split_all<'a>(
    fat_binaries: &[FatBinary<'_, 'a>],
    store: &Store,
    diagnostics: &mut Diagnostics,
) -> Vec<Vec<StoredBundle<'a>>> {
    let split = |fat_binary: &FatBinary<'_, 'a>| {
        let result = find_bundles(fat_binary.bytes, fat_binary.pointers, fat_binary.other_references);
        // Reading one header can map megabytes around it.
        store.release(fat_binary.bytes);
        result
    };
    let results: Vec<_> = fat_binaries.par_iter().map(split).collect();
    let mut all = Vec::new();
    for (FatBinary { input, bytes, .. }, result) in fat_binaries.iter().zip(results) {
        let mut bundles = Vec::new();
        match result {
            Ok(found) => bundles = found,
            Err(Obstacle::Damaged(error)) => diagnostics.append(locate(input, bytes, error)),
            Err(Obstacle::Unknown(why)) => diagnostics.add_warning(format!(
                "{}: .hip_fatbin is not understood, and passes through unchanged: {why}",
                input.name
            )),
        }
        all.push(bundles);
    }
    all
}
