//! Cuts a mergeable section into its strings or constants, and finds the one at an offset.

use std::borrow::Cow;
use std::ops::Range;

use super::cutter::{BLOCK, Cutter, PieceBlock, STRETCH};
use crate::base::dedupe::StringBatch;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::elf::{self, HeaderFields};
use crate::base::ids::SectionId;
use crate::base::prefetch;
use crate::resolve::Resolved;

/// One section, cut up.
pub(crate) struct SectionPieces<'a> {
    pub section: SectionId,
    pub pool: u32,
    bytes: Cow<'a, [u8]>,
    /// They find the piece at an offset without a search.
    blocks: Vec<PieceBlock>,
    /// Where each piece starts, and last where they all end.
    starts: Vec<u32>,
    /// For each piece, what to add to an offset in it to get an offset in the pool.
    pub(super) shifts: Vec<u32>,
    /// The pieces that garbage collection drops; ascending.
    unused: Vec<u32>,
    /// The pieces whose bytes the pool takes from this section; ascending.
    pub(super) owned: Vec<u32>,
    /// The part of the pool that those fill.
    pub(super) own: Range<u32>,
}

impl<'a> SectionPieces<'a> {
    /// The offset in the pool of a byte of the section. The section's end counts as part of its last piece.
    #[inline]
    pub fn locate(&self, offset: u64) -> Option<u32> {
        Some(self.shifts[self.piece_at(offset)? as usize].wrapping_add(offset as u32))
    }

    /// The same, for offsets that mostly ascend, as those of `.debug_info` into `.debug_str` do.
    #[inline(always)]
    pub fn locate_in_turn(&self, offset: u64) -> Option<u32> {
        let piece = self.piece_at(offset)? as usize;
        prefetch::item(&self.blocks, offset as usize / BLOCK + 32);
        prefetch::item(&self.shifts, piece + 64);
        Some(self.shifts[piece].wrapping_add(offset as u32))
    }

    #[inline]
    fn piece_at(&self, offset: u64) -> Option<u32> {
        if offset > self.bytes.len() as u64 {
            return None;
        }
        let block = self.blocks.get(offset as usize / BLOCK)?;
        // The shift drops the starts after the offset.
        let started = (block.starts << (63 - offset % 64)).count_ones();
        Some(block.pieces_before + started - 1)
    }

    /// Whether the byte at an offset is in the output.
    #[inline]
    pub fn keeps(&self, offset: u64) -> bool {
        self.unused.is_empty() || self.piece_at(offset).is_some_and(|piece| self.unused.binary_search(&piece).is_err())
    }

    /// Takes the pieces that garbage collection drops out of an ascending list.
    pub(super) fn drop_unused(&self, pieces: &mut Vec<u32>) {
        if !self.unused.is_empty() {
            pieces.retain(|piece| self.unused.binary_search(piece).is_err());
        }
    }

    #[inline]
    pub(super) fn count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(super) fn start(&self, piece: usize) -> u32 {
        self.starts[piece]
    }

    #[inline]
    pub(super) fn text(&self, piece: usize) -> &[u8] {
        &self.bytes[self.starts[piece] as usize..self.starts[piece + 1] as usize]
    }

    #[inline]
    pub(super) fn size(&self, piece: usize) -> u32 {
        self.starts[piece + 1] - self.starts[piece]
    }

    /// Where a piece is in the pool.
    #[inline]
    pub(super) fn place(&self, piece: usize) -> u32 {
        self.starts[piece].wrapping_add(self.shifts[piece])
    }

    #[inline]
    pub(super) fn prefetch_start(&self, piece: usize) {
        prefetch::item(&self.starts, piece);
    }

    pub(super) fn cut(
        link: &Resolved<'a>,
        section: SectionId,
        pool: u32,
        is_used: impl Fn(Range<usize>) -> bool,
        batch: &mut StringBatch,
    ) -> Result<Self> {
        let file = &link.files[section.file];
        let header = &file.object.headers[section.index as usize];
        let bytes = file.object.contents(header).map_err(|cause| Diagnostics::error(cause.message(&file.input)))?;
        let refuse = |cause: &str| {
            let name = elf::show(file.object.name(header));
            Err(Diagnostics::error(format!("{}:({name}): {cause}", file.input.name)))
        };
        if u32::try_from(bytes.len()).is_err() {
            return refuse("a section over 4 GiB cannot be merged; link with -O0");
        }
        let mut cutter = Cutter::new(&bytes, header.entry_size() as usize, header.has(elf::SHF_STRINGS));
        let mut unused = Vec::new();
        let mut hashed = 0;
        // Each stretch is hashed while it is still in the cache.
        while cutter.cut_more() {
            for (piece, pair) in (hashed as u32..).zip(cutter.starts[hashed..].windows(2)) {
                let range = pair[0] as usize..pair[1] as usize;
                prefetch::start_of(bytes.get(range.start + STRETCH..range.end + STRETCH).unwrap_or_default(), 8);
                let is_used = is_used(range.clone());
                if !is_used {
                    unused.push(piece);
                }
                // In a space of its own, an unused piece cannot be the first occurrence of one that is used.
                batch.add(&bytes[range], if is_used { pool } else { u32::MAX });
            }
            hashed = cutter.starts.len() - 1;
        }
        let Cutter { blocks, starts, .. } = cutter;
        if starts[hashed] as usize != bytes.len() {
            return refuse("string is not null terminated");
        }
        Ok(Self { section, pool, bytes, blocks, starts, shifts: Vec::new(), unused, owned: Vec::new(), own: 0..0 })
    }
}
