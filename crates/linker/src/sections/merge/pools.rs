//! The result of the merge pass.

use super::pieces::Pieces;
use crate::base::ids::{FileId, IdVec, SectionId};

#[derive(Default)]
pub(crate) struct Merged<'a> {
    pub pools: Vec<Pool>,
    pub(super) pieces: Vec<Pieces<'a>>,
    /// For each file and each of its mergeable sections, the index in `pieces`.
    pub(super) indexes: IdVec<FileId, Vec<u32>>,
}

/// Sections whose pieces can stand for each other.
pub(crate) struct Pool {
    /// The pool takes the place of this section.
    pub first: SectionId,
    pub size: u64,
    pub alignment: u64,
    /// Indexes in `pieces`.
    pub(super) members: Vec<u32>,
}

impl<'a> Merged<'a> {
    /// `detail` is the section's index among the mergeable ones of its file.
    #[inline]
    pub fn pieces(&self, file: FileId, detail: u32) -> &Pieces<'a> {
        &self.pieces[self.indexes[file][detail as usize] as usize]
    }

    pub fn all(&self) -> &[Pieces<'a>] {
        &self.pieces
    }

    /// Writes the bytes of a pool from `start` on into a buffer of zeros.
    pub fn write(&self, pool: usize, start: usize, buffer: &mut [u8]) {
        let (members, end) = (&self.pools[pool].members, start + buffer.len());
        let first = members.partition_point(|&member| self.pieces[member as usize].own.end as usize <= start);
        let sections = members[first..].iter().map(|&member| &self.pieces[member as usize]);
        for section in sections.take_while(|section| (section.own.start as usize) < end).filter(|it| !it.own.is_empty())
        {
            section.for_each(|piece, range| {
                let at = section.shifts[piece].wrapping_add(range.start as u32);
                let (from, to) = ((at as usize).max(start), (at as usize + range.len()).min(end));
                if section.own.contains(&at) && from < to {
                    buffer[from - start..to - start]
                        .copy_from_slice(&section.bytes[range][from - at as usize..to - at as usize]);
                }
            });
        }
    }
}
