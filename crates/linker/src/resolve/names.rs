//! The intern pass: every distinct global name gets an id, in order of first appearance.
//! After this, passes compare only integers.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use rayon::prelude::*;

use crate::base::dedupe::{self, Collision, SortedStringBatch, StringIndex};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::ids::{FileId, Id, IdVec, NameId};
use crate::base::parallel::{Traced, filled, indexes_where, prefix_sums, split};
use crate::base::prefetch;
use crate::input::InputFile;

pub(crate) struct NameTable<'a> {
    pub text: IdVec<NameId, &'a [u8]>,
    /// For each file, the id of each of its `globals`.
    pub of_file: IdVec<FileId, Vec<NameId>>,
    /// The number of each name's first occurrence; ascending.
    first_occurrences: Vec<u32>,
    index: StringIndex,
    /// The names that have the hash of an earlier, different name.
    colliding: HashMap<&'a [u8], NameId>,
}

impl NameTable<'_> {
    /// Like [`Self::find`], for a name that may end in `@@VERSION`. That is resolved by the plain name.
    pub fn find_spelled(&self, name: &[u8]) -> Option<NameId> {
        self.find(&name[..memchr::memmem::find(name, b"@@").unwrap_or(name.len())])
    }

    pub fn find(&self, name: &[u8]) -> Option<NameId> {
        let first = self.index.find(name)? as u32;
        let id = NameId::new(self.first_occurrences.binary_search(&first).ok()?);
        if self.text[id] == name { Some(id) } else { self.colliding.get(name).copied() }
    }
}

/// Also gives the result of `next_pass`, which is serial. So it starts on the word of the hashes, while the other
/// threads compare the bytes, and runs again if two names prove to have only a hash in common.
pub(crate) fn intern<'a, R: Send>(
    files: &IdVec<FileId, InputFile<'a>>,
    batches: Vec<SortedStringBatch>,
    next_pass: impl Fn(&NameTable<'a>) -> R + Sync,
) -> Result<(NameTable<'a>, R)> {
    let span = tracing::info_span!("intern").entered();
    // An occurrence is one file's use of a name. They are numbered through all files.
    let Some((firsts, index)) = dedupe::first_occurrences(&batches, true) else {
        return Err(Diagnostics::error("the inputs have more than 2^32 global symbols"));
    };
    drop(batches);
    let occurrence_starts = prefix_sums(files.iter().map(|file| file.globals.len()));
    let mut names = number(files, &occurrence_starts, &firsts, index);
    drop(span);
    let (result, collisions) =
        rayon::join(|| next_pass(&names), || find_collisions(files, &occurrence_starts, &firsts, &names));
    if collisions.is_empty() {
        return Ok((names, result));
    }
    dedupe::separate(&firsts, &collisions);
    names = number(files, &occurrence_starts, &firsts, names.index);
    for Collision { occurrence, text } in collisions {
        if let Ok(id) = names.first_occurrences.binary_search(&(occurrence as u32)) {
            names.colliding.insert(text, NameId::new(id));
        }
    }
    let result = next_pass(&names);
    Ok((names, result))
}

/// Compares each repeated name with the text of the id that it was given.
fn find_collisions<'a>(
    files: &IdVec<FileId, InputFile<'a>>,
    occurrence_starts: &[usize],
    firsts: &[AtomicU32],
    names: &NameTable<'a>,
) -> Vec<Collision<'a>> {
    let in_file = |id: FileId| {
        let file = &files[id];
        let mut collisions = Vec::new();
        let start = occurrence_starts[id.index()];
        let is_repeat = |index: usize| firsts[start + index].load(Relaxed) as usize != start + index;
        let repeats = indexes_where(file.globals.len(), is_repeat);
        prefetch::all(file.object.symbols.get(file.object.first_global..).unwrap_or_default());
        // All of this is cold, so a batch is fetched before it is compared.
        let mut pairs = Vec::new();
        for batch in repeats.chunks(32) {
            pairs.clear();
            let batch = batch.iter().map(|&index| index as usize);
            pairs.extend(batch.clone().map(|index| (file.global_name(index), names.text[names.of_file[id][index]])));
            for (text, first_text) in &pairs {
                prefetch::start_of(text, 2);
                prefetch::start_of(first_text, 2);
            }
            for (index, &(text, first_text)) in batch.zip(&pairs) {
                if text != first_text {
                    collisions.push(Collision { occurrence: start + index, text });
                }
            }
        }
        collisions
    };
    files.par_ids().traced().flat_map_iter(in_file).collect()
}

/// Gives an id to each first occurrence.
fn number<'a>(
    files: &IdVec<FileId, InputFile<'a>>,
    occurrence_starts: &[usize],
    firsts: &[AtomicU32],
    index: StringIndex,
) -> NameTable<'a> {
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
    NameTable { text: text.into(), of_file, first_occurrences, index, colliding: HashMap::new() }
}
