//! Cuts a mergeable section into its strings or constants, and finds the one at an offset.

use std::borrow::Cow;
use std::ops::Range;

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
    pub(super) bytes: Cow<'a, [u8]>,
    /// One for each 64 bytes. They find the piece at an offset without a search.
    blocks: Vec<PieceBlock>,
    /// For each piece, what to add to an offset in it to get an offset in the pool. Until it is placed, its start.
    pub(super) shifts: Vec<u32>,
    /// The pieces that garbage collection drops; ascending.
    unused: Vec<u32>,
    /// The part of the pool that its first occurrences fill.
    pub(super) own: Range<u32>,
}

#[derive(Clone, Copy, Default)]
struct PieceBlock {
    /// A bit for each byte that starts a piece.
    starts: u64,
    pieces_before: u32,
}

impl<'a> SectionPieces<'a> {
    /// The offset in the pool of a byte of the section. The section's end counts as part of its last piece.
    #[inline]
    pub fn locate(&self, offset: u64) -> Option<u32> {
        Some(self.shifts[self.piece_at(offset)? as usize].wrapping_add(offset as u32))
    }

    /// The same, for offsets that mostly ascend, as those of `.debug_info` into `.debug_str` do.
    #[inline]
    pub fn locate_in_turn(&self, offset: u64) -> Option<u32> {
        let piece = self.piece_at(offset)? as usize;
        prefetch::item(&self.blocks, offset as usize / 64 + 32);
        prefetch::item(&self.shifts, piece + 64);
        Some(self.shifts[piece].wrapping_add(offset as u32))
    }

    #[inline]
    fn piece_at(&self, offset: u64) -> Option<u32> {
        if offset > self.bytes.len() as u64 {
            return None;
        }
        let block = self.blocks.get(offset as usize / 64)?;
        // The shift drops the starts after the offset.
        let started = (block.starts << (63 - offset % 64)).count_ones();
        Some(block.pieces_before + started - 1)
    }

    /// Whether the byte at an offset is in the output.
    #[inline]
    pub fn keeps(&self, offset: u64) -> bool {
        self.unused.is_empty() || self.piece_at(offset).is_some_and(|piece| self.unused.binary_search(&piece).is_err())
    }

    /// Visits the pieces that are used.
    #[inline]
    pub(super) fn for_each(&self, mut visit: impl FnMut(usize, Range<usize>)) {
        let mut unused = self.unused.iter().peekable();
        let mut visit = |piece: usize, range| {
            if unused.next_if(|&&unused| unused as usize == piece).is_none() {
                visit(piece, range);
            }
        };
        let mut piece = 0;
        let mut start = 0;
        for (block, &PieceBlock { starts, .. }) in self.blocks.iter().enumerate() {
            // Each start but the first ends a piece.
            let mut starts = if block == 0 { starts & !1 } else { starts };
            while starts != 0 {
                let end = block * 64 + starts.trailing_zeros() as usize;
                visit(piece, start..end);
                piece += 1;
                start = end;
                starts &= starts - 1;
            }
        }
        visit(piece, start..self.bytes.len());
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
        let mut blocks = vec![PieceBlock::default(); bytes.len() / 64 + 1];
        let mut start = 0;
        let before = batch.len();
        let mut unused = Vec::new();
        let mut end_piece = |end: usize| {
            // The processor's own look-ahead stops at each page.
            prefetch::start_of(bytes.get(start + 1024..end + 1024).unwrap_or_default(), 4);
            blocks[start / 64].starts |= 1 << (start % 64);
            if is_used(start..end) {
                batch.add(&bytes[start..end], pool);
            } else {
                unused.push((batch.len() - before) as u32);
                // In a space of its own, it cannot be the first occurrence of a piece that is used.
                batch.add(&bytes[start..end], u32::MAX);
            }
            start = end;
        };
        let width = header.entry_size() as usize;
        let has_strings = header.has(elf::SHF_STRINGS);
        if has_strings && width == 1 {
            for nul in memchr::memchr_iter(0, &bytes) {
                end_piece(nul + 1);
            }
        } else {
            for (index, unit) in bytes.chunks(width).enumerate() {
                if !has_strings || unit.iter().all(|&byte| byte == 0) {
                    end_piece((index + 1) * width);
                }
            }
        }
        if start != bytes.len() {
            let name = elf::show(file.object.name(header));
            return Err(Diagnostics::error(format!("{}:({name}): string is not null terminated", file.input.name)));
        }
        if u32::try_from(bytes.len()).is_err() {
            let name = elf::show(file.object.name(header));
            let message = format!("{}:({name}): a section over 4 GiB cannot be merged; link with -O0", file.input.name);
            return Err(Diagnostics::error(message));
        }
        let mut shifts = Vec::with_capacity(batch.len() - before);
        for (index, block) in blocks.iter_mut().enumerate() {
            block.pieces_before = shifts.len() as u32;
            let mut starts = block.starts;
            while starts != 0 {
                shifts.push(index as u32 * 64 + starts.trailing_zeros());
                starts &= starts - 1;
            }
        }
        Ok(Self { section, pool, bytes, blocks, shifts, unused, own: 0..0 })
    }
}
