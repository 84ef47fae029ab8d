//! The intern pass: every distinct global name gets an id, in order of first appearance.
//! After this, passes compare only integers.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use crate::base::dedupe::{self, SortedStringBatch};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::ids::{FileId, Id, IdVec, NameId};
use crate::base::parallel::{Traced, filled, prefix_sums, split};
use crate::input::InputFile;

pub(crate) struct NameTable<'a> {
    pub text: IdVec<NameId, &'a [u8]>,
    /// For each file, the id of each of its `globals`.
    pub of_file: IdVec<FileId, Vec<NameId>>,
    /// The number of each name's first occurrence; ascending.
    first_occurrences: Vec<u32>,
    index: dedupe::StringIndex,
}

impl NameTable<'_> {
    pub fn find(&self, name: &[u8]) -> Option<NameId> {
        let first = self.index.find(name)? as u32;
        self.first_occurrences.binary_search(&first).ok().map(NameId::new)
    }
}

pub(crate) fn intern<'a>(
    files: &IdVec<FileId, InputFile<'a>>,
    batches: Vec<SortedStringBatch>,
) -> Result<NameTable<'a>> {
    let _span = tracing::info_span!("intern").entered();
    // An occurrence is one file's use of a name. They are numbered through all files.
    let Some((firsts, index)) = dedupe::first_occurrences(&batches, true) else {
        return Err(Diagnostics::error("the inputs have more than 2^32 global symbols"));
    };
    drop(batches);
    let occurrence_starts = prefix_sums(files.iter().map(|file| file.globals.len()));
    let occurrences = |file: FileId| occurrence_starts[file.index()]..occurrence_starts[file.index() + 1];
    let is_first = |&occurrence: &usize| firsts[occurrence].load(Relaxed) as usize == occurrence;

    // A name's id is the number of first occurrences before its own.
    let counts = files.par_map(|file, _| occurrences(file).filter(is_first).count());
    let name_starts = prefix_sums(counts.iter().copied());
    let total = name_starts[files.len()];

    // Each file fills its share of these lists, with the names that it is the first to have.
    let id_of_first: Vec<AtomicU32> = filled(firsts.len(), AtomicU32::default);
    let mut text = filled(total, || &[][..]);
    let mut first_occurrences = filled(total, || 0);
    let shares = split(&mut text, &counts).into_par_iter().zip(split(&mut first_occurrences, &counts));
    shares.zip(files.par_ids()).traced().for_each(|((text, first_occurrences), file)| {
        for (rank, occurrence) in occurrences(file).filter(is_first).enumerate() {
            text[rank] = files[file].global_name(occurrence - occurrences(file).start);
            first_occurrences[rank] = occurrence as u32;
            id_of_first[occurrence].store((name_starts[file.index()] + rank) as u32, Relaxed);
        }
    });

    let id_of = |first: &AtomicU32| NameId::new(id_of_first[first.load(Relaxed) as usize].load(Relaxed) as usize);
    let of_file = files.par_map(|file, _| firsts[occurrences(file)].iter().map(id_of).collect());
    Ok(NameTable { text: text.into(), of_file, first_occurrences, index })
}
