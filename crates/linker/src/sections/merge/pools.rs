//! The result of the merge pass.

use std::mem;
use std::ops::Range;

use super::pieces::SectionPieces;
use crate::base::elf::copy_overlap;
use crate::base::ids::{FileId, IdVec, SectionId};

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

    /// Writes the bytes of a pool from `start` on into a buffer of zeros.
    pub fn write(&self, pool: usize, start: usize, buffer: &mut [u8]) {
        let end = start + buffer.len();
        let members = &self.pools[pool].members;
        let first = members.partition_point(|&member| self.pieces[member as usize].own.end as usize <= start);
        for &member in &members[first..] {
            let section = &self.pieces[member as usize];
            if section.own.start as usize >= end {
                break;
            }
            if section.own.is_empty() {
                continue;
            }
            // Pieces that follow each other both here and in the pool are copied together.
            let mut run = 0..0;
            let mut run_shift = 0;
            let mut copy = |run: Range<usize>, shift: u32| {
                let offset = shift.wrapping_add(run.start as u32);
                copy_overlap(buffer, start as u64, &section.bytes[run], offset.into());
            };
            section.for_each(|piece, range| {
                let shift = section.shifts[piece];
                // A piece that repeats one of another section is written with that section.
                if !section.own.contains(&shift.wrapping_add(range.start as u32)) {
                    return;
                }
                if shift == run_shift && range.start == run.end {
                    run.end = range.end;
                } else {
                    copy(mem::replace(&mut run, range), mem::replace(&mut run_shift, shift));
                }
            });
            copy(run, run_shift);
        }
    }
}
