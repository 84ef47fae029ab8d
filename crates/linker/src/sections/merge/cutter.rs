//! Finds where the strings or constants of one mergeable section start.

use wide::{CmpEq, i8x16};

/// How many bytes one [`PieceBlock`] covers.
pub(super) const BLOCK: usize = 64;
/// How many bytes are cut at once. It is a multiple of [`BLOCK`].
pub(super) const STRETCH: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct PieceBlock {
    /// A bit for each byte that starts a piece.
    pub starts: u64,
    pub pieces_before: u32,
}

pub(super) struct Cutter<'b> {
    bytes: &'b [u8],
    width: usize,
    has_strings: bool,
    pub blocks: Vec<PieceBlock>,
    /// Of each piece so far, and of the one that would follow.
    pub starts: Vec<u32>,
    /// Whether a piece starts with the next block.
    carry: u64,
}

impl<'b> Cutter<'b> {
    pub fn new(bytes: &'b [u8], width: usize, has_strings: bool) -> Self {
        let blocks = Vec::with_capacity(bytes.len() / BLOCK + 1);
        let mut starts = Vec::with_capacity(2 + bytes.len() / if has_strings { 32 } else { width });
        starts.push(0);
        Self { bytes, width, has_strings, blocks, starts, carry: 1 }
    }

    /// Cuts the next stretch. False if there is none.
    pub fn cut_more(&mut self) -> bool {
        // The section's end has a block too.
        let blocks = self.blocks.len()..(self.blocks.len() + STRETCH / BLOCK).min(self.bytes.len() / BLOCK + 1);
        for offset in blocks.clone().map(|block| block * BLOCK) {
            let mut ends = self.last_bytes(offset);
            let mut starts = ends << 1 | self.carry;
            let pieces_before = self.starts.len() as u32 - self.carry as u32;
            if self.bytes.len() - offset < BLOCK {
                // No piece starts at the end.
                starts &= !(1 << (self.bytes.len() - offset));
            }
            self.blocks.push(PieceBlock { starts, pieces_before });
            self.carry = ends >> (BLOCK - 1);
            while ends != 0 {
                self.starts.push(offset as u32 + ends.trailing_zeros() + 1);
                ends &= ends - 1;
            }
        }
        !blocks.is_empty()
    }

    /// A bit for each byte of the block at `offset` that is the last of a piece.
    #[inline]
    fn last_bytes(&self, offset: usize) -> u64 {
        let rest = &self.bytes[offset..];
        if self.has_strings && self.width == 1 {
            return rest.first_chunk().map_or_else(|| zeros_in(&padded(rest)), zeros_in);
        }
        let first_end = (offset / self.width + 1) * self.width;
        let ends = (first_end..=offset + rest.len().min(BLOCK)).step_by(self.width);
        let is_terminator = |end: usize| self.bytes[end - self.width..end].iter().all(|&byte| byte == 0);
        ends.filter(|&end| !self.has_strings || is_terminator(end)).fold(0, |bits, end| bits | 1 << (end - 1 - offset))
    }
}

/// A bit for each byte that is zero.
#[inline]
fn zeros_in(block: &[u8; BLOCK]) -> u64 {
    let (vectors, _) = block.as_chunks::<16>();
    let mask = |bytes: &[u8; 16]| i8x16::new(bytes.map(|byte| byte as i8)).cmp_eq(i8x16::ZERO).move_mask() as u16;
    vectors.iter().rev().fold(0, |bits, bytes| bits << 16 | u64::from(mask(bytes)))
}

/// The last bytes of a section as a block, without more zeros.
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut block = [1; BLOCK];
    block[..rest.len()].copy_from_slice(rest);
    block
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_leads_to_its_piece() {
        let shapes = [(1, true), (2, true), (4, true), (1, false), (12, false), (200, false)];
        for (width, has_strings) in shapes {
            for units in (1..200).chain([STRETCH - 1, STRETCH, STRETCH + 1, 3 * STRETCH]) {
                let is_zero = |unit: usize| unit + 1 == units || (unit * unit + units) % 23 < 3;
                let bytes: Vec<u8> =
                    (0..units * width).map(|at| u8::from(!is_zero(at / width) && at % width == 0)).collect();
                let ends = (0..units).filter(|&unit| !has_strings || is_zero(unit)).map(|unit| (unit + 1) * width);
                let expected: Vec<u32> = [0].into_iter().chain(ends).map(|start| start as u32).collect();

                let mut cutter = Cutter::new(&bytes, width, has_strings);
                while cutter.cut_more() {}
                assert_eq!(cutter.starts, expected);
                for offset in (0..=bytes.len()).rev().take(600) {
                    let block = cutter.blocks[offset / BLOCK];
                    let started = block.pieces_before + (block.starts << (63 - offset % BLOCK)).count_ones();
                    let last_byte = offset.min(bytes.len() - 1) as u32;
                    assert_eq!(started as usize, expected.partition_point(|&start| start <= last_byte));
                }
            }
        }
    }
}
