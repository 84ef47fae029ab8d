//! The result of the merge pass.

use super::pieces::SectionPieces;
use crate::base::elf::copy_overlap;
use crate::base::ids::{FileId, IdVec, SectionId};
use crate::base::prefetch;

/// How many pieces ahead are fetched from memory.
const AHEAD: usize = 12;

#[derive(Default)]
pub(crate) struct MergedSections<'a> {
    pub pools: Vec<MergePool>,
    pub(super) pieces: Vec<SectionPieces<'a>>,
    /// For each file and each of its mergeable sections, the index in `pieces`.
    pub(super) indexes: IdVec<FileId, Vec<u32>>,
}

/// Sections whose pieces can stand for each other.
pub(crate) struct MergePool {
    /// The pool takes the place of this section.
    pub first: SectionId,
    pub size: u64,
    pub alignment: u64,
    /// Indexes in `pieces`.
    pub(super) members: Vec<u32>,
}

impl<'a> MergedSections<'a> {
    /// `side_index` is the section's index among the mergeable ones of its file.
    #[inline]
    pub fn pieces(&self, file: FileId, side_index: u32) -> &SectionPieces<'a> {
        &self.pieces[self.indexes[file][side_index as usize] as usize]
    }

    pub fn all(&self) -> &[SectionPieces<'a>] {
        &self.pieces
    }

    /// Writes the bytes of a pool from `start` on into a buffer, but for any padding between pieces.
    pub fn write(&self, pool: usize, start: usize, buffer: &mut [u8]) {
        let end = start + buffer.len();
        let members = &self.pools[pool].members;
        let first = members.partition_point(|&member| self.pieces[member as usize].own.end as usize <= start);
        for &member in &members[first..] {
            let section = &self.pieces[member as usize];
            if section.own.start as usize >= end {
                break;
            }
            let is_before =
                |&piece: &u32| (section.place(piece as usize) + section.size(piece as usize)) as usize <= start;
            let owned = &section.owned[section.owned.partition_point(is_before)..];
            for (index, &piece) in owned.iter().enumerate() {
                if let Some(&later) = owned.get(index + AHEAD) {
                    prefetch::start_of(section.text(later as usize), 4);
                }
                let place = section.place(piece as usize);
                if place as usize >= end {
                    return;
                }
                copy_overlap(buffer, start as u64, section.text(piece as usize), place.into());
            }
        }
    }
}
