//! The merge pass: the pieces of `SHF_MERGE` sections go to pools that hold each distinct piece once.
//!
//! The first occurrence in link order keeps its place, so a pool is its sections end to end, less the repeats.

mod pieces;
mod place;
mod pools;

use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;

pub(crate) use self::pieces::Pieces;
pub(crate) use self::pools::Merged;
use self::pools::Pool;
use super::input_section::Sections;
use super::mark::Marks;
use crate::base::dedupe::{self, Batch};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields};
use crate::base::ids::SectionId;
use crate::base::parallel::{runs_by_weight, task};
use crate::resolve::Resolved;

pub(crate) fn run<'a>(link: &Resolved<'a>, sections: &Sections<'a>, marks: &Marks) -> Result<Merged<'a>> {
    let _span = tracing::info_span!("merge").entered();
    let (mut merged, members) = form_pools(link, sections, marks);
    if members.is_empty() {
        return Ok(merged);
    }
    let cut_run = |batch: &mut Batch, run: Range<usize>| {
        let _span = task();
        let cut: Result<Vec<_>> = members[run]
            .iter()
            .map(|&(section, pool, _)| {
                let is_used = |range| marks.is_piece_used(section.file, sections[section].detail, range);
                Pieces::cut(link, section, pool, is_used, batch)
            })
            .collect();
        (cut, batch.finish())
    };
    let runs = runs_by_weight(members.len(), 256 << 10, |index| members[index].2);
    let (cut, batches): (Vec<_>, Vec<_>) = runs.into_par_iter().map_init(Batch::default, cut_run).unzip();
    merged.pieces = cut.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let (firsts, _) = dedupe::first_occurrences(&batches, false)
        .ok_or_else(|| Diagnostics::error("the mergeable sections have more than 2^32 pieces; link with -O0"))?;
    drop(batches);
    place::run(link, &mut merged, firsts).map(|()| merged)
}

/// Also gives each live mergeable section with its pool and size.
fn form_pools<'a>(
    link: &Resolved<'a>,
    sections: &Sections<'a>,
    marks: &Marks,
) -> (Merged<'a>, Vec<(SectionId, u32, usize)>) {
    let described = sections.of_file.par_map(|id, file| {
        let describe = |&index: &u32| {
            let (object, section) = (&link.files[id].object, SectionId { file: id, index });
            let header = &object.headers[index as usize];
            let (size, alignment) = object.extent(header);
            let key = (
                sections[section].bin,
                header.flags().0 & !(elf::SHF_GROUP | elf::SHF_COMPRESSED).0,
                header.entry_size(),
                alignment,
            );
            marks.is_live(section).then_some((section, key, size as usize))
        };
        file.mergeable.iter().map(describe).collect::<Vec<_>>()
    });
    let mut merged =
        Merged { indexes: described.iter().map(|file| vec![0; file.len()]).collect(), ..Merged::default() };
    let (mut pools, mut members) = (HashMap::new(), Vec::new());
    for &file in &link.resolution.objects {
        for (index, described) in merged.indexes[file].iter_mut().zip(&described[file]) {
            let Some((section, key, size)) = *described else { continue };
            let pool = *pools.entry(key).or_insert_with(|| {
                merged.pools.push(Pool { first: section, size: 0, alignment: key.3, members: Vec::new() });
                merged.pools.len() - 1
            });
            *index = members.len() as u32;
            merged.pools[pool].members.push(*index);
            members.push((section, pool as u32, size));
        }
    }
    (merged, members)
}
