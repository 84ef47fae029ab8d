//! The merge pass: the pieces of `SHF_MERGE` sections go to pools that hold each distinct piece once.
//!
//! The first occurrence in link order keeps its place, so a pool is its sections end to end, less the repeats.

mod compare;
mod cutter;
mod pieces;
mod place;
mod pools;

use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;

pub(crate) use self::pieces::SectionPieces;
use self::pools::MergePool;
pub(crate) use self::pools::MergedSections;
use super::input_section::InputSections;
use super::mark::LiveMarks;
use crate::base::dedupe::{self, StringBatch};
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields};
use crate::base::ids::{BinId, SectionId};
use crate::base::parallel::{prefix_sums, runs_by_weight, task};
use crate::resolve::Resolved;

/// What the sections of one pool have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PoolKey {
    bin: BinId,
    flags: u64,
    entry_size: u64,
    alignment: u64,
}

/// A live mergeable section.
struct PoolMember {
    section: SectionId,
    pool: u32,
    size: usize,
}

pub(crate) fn run<'a>(
    link: &Resolved<'a>,
    sections: &InputSections<'a>,
    marks: &LiveMarks,
) -> Result<MergedSections<'a>> {
    let _span = tracing::info_span!("merge").entered();
    let (mut merged, members) = form_pools(link, sections, marks);
    if members.is_empty() {
        return Ok(merged);
    }
    let cut_run = |batch: &mut StringBatch, run: Range<usize>| {
        let _span = task();
        let cut = |&PoolMember { section, pool, .. }: &PoolMember| {
            let is_used = |range| marks.is_piece_used(section.file, sections[section].side_index, range);
            SectionPieces::cut(link, section, pool, is_used, batch)
        };
        let pieces: Result<Vec<_>> = members[run].iter().map(cut).collect();
        (pieces, batch.finish())
    };
    let runs = runs_by_weight(members.len(), 256 << 10, |index| members[index].size);
    let (results, batches): (Vec<_>, Vec<_>) = runs.into_par_iter().map_init(StringBatch::default, cut_run).unzip();
    for pieces in results {
        merged.pieces.extend(pieces?);
    }
    let Some((firsts, _)) = dedupe::first_occurrences(&batches, false) else {
        return Err(Diagnostics::error("the mergeable sections have more than 2^32 pieces; link with -O0"));
    };
    drop(batches);
    let starts = prefix_sums(merged.pieces.iter().map(SectionPieces::count));
    compare::run(&merged.pieces, &starts, &firsts);
    place::run(link, &mut merged, &starts, &firsts)?;
    Ok(merged)
}

/// Gives the pools, still without pieces, and their members in link order.
fn form_pools<'a>(
    link: &Resolved<'a>,
    sections: &InputSections<'a>,
    marks: &LiveMarks,
) -> (MergedSections<'a>, Vec<PoolMember>) {
    let key_and_size = |section: SectionId| {
        let header = link.header(section);
        let size = link.files[section.file].object.unpacked_size(header);
        let alignment = link.files[section.file].object.alignment(header);
        let flags = header.flags().without(elf::SHF_GROUP | elf::SHF_COMPRESSED).0;
        (PoolKey { bin: sections[section].bin, flags, entry_size: header.entry_size(), alignment }, size as usize)
    };
    // The headers are cold by now, so they are read in parallel.
    let described = sections.of_file.par_map(|file, classified| {
        let all = classified.mergeable.iter().map(|&index| SectionId { file, index });
        all.filter(|&section| marks.is_live(section))
            .map(|section| (section, key_and_size(section)))
            .collect::<Vec<_>>()
    });
    let indexes = sections.of_file.iter().map(|file| vec![0; file.mergeable.len()]).collect();
    let mut merged = MergedSections { indexes, ..MergedSections::default() };
    let mut pool_of_key = HashMap::new();
    let mut members = Vec::new();
    for &file in &link.resolution.objects {
        for &(section, (key, size)) in &described[file] {
            let pool = *pool_of_key.entry(key).or_insert_with(|| {
                merged.pools.push(MergePool { first: section, size: 0, alignment: key.alignment, members: Vec::new() });
                merged.pools.len() - 1
            });
            let index = members.len() as u32;
            merged.indexes[file][sections[section].side_index as usize] = index;
            merged.pools[pool].members.push(index);
            members.push(PoolMember { section, pool: pool as u32, size });
        }
    }
    (merged, members)
}
