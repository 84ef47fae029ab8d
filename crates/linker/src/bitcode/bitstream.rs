//! As much of LLVM's bitstream format as it takes to find the symbol table. Modules are stepped over unread.

use crate::base::elf;

const MAGIC: &[u8] = b"BC\xc0\xde";

const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

const STRING_BLOCK: u64 = 23;

const SYMBOL_BLOCK: u64 = 25;

// The abbreviation ids that every block has, and the first that a block defines.
const ENTER_SUBBLOCK: u64 = 1;

const DEFINE_ABBREV: u64 = 2;

const FIRST_APPLICATION_ABBREV: u64 = 4;

/// The encoding of an operand that is a run of bytes.
const BLOB: u64 = 5;

/// The contents of the two blocks that linkers read.
#[derive(Default)]
pub(super) struct Blobs<'a> {
    pub symbols: Option<&'a [u8]>,
    pub strings: Option<&'a [u8]>,
}

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// Finds the symbol table and the string table by stepping over the top-level blocks. `None` if one is damaged.
pub(super) fn find_blobs(mut bytes: &[u8]) -> Option<Blobs<'_>> {
    if bytes.starts_with(WRAPPER_MAGIC) {
        let offset = elf::u32_at(bytes, 8)? as usize;
        let size = elf::u32_at(bytes, 12)? as usize;
        bytes = bytes.get(offset..)?.get(..size)?;
    }
    let mut rest = bytes.strip_prefix(MAGIC)?;
    let mut blobs = Blobs::default();
    while rest.len() >= 8 {
        let mut bits = BitReader { bytes: rest, position: 0 };
        if bits.fixed(2)? != ENTER_SUBBLOCK {
            break;
        }
        let block = bits.variable(8)?;
        let abbreviation_width = bits.variable(4)?;
        rest = bits.next_word()?;
        let words = elf::u32_at(rest.split_off(..4)?, 0)?;
        let body = rest.split_off(..4 * words as usize)?;
        match block {
            SYMBOL_BLOCK => blobs.symbols = Some(blob(body, abbreviation_width)?),
            STRING_BLOCK => blobs.strings = Some(blob(body, abbreviation_width)?),
            _ => {}
        }
    }
    Some(blobs)
}

/// Both blocks define one abbreviation, a literal and a blob, and use it for one record.
fn blob(block: &[u8], abbreviation_width: u64) -> Option<&[u8]> {
    let mut bits = BitReader { bytes: block, position: 0 };
    let has_two_operands = bits.fixed(abbreviation_width)? == DEFINE_ABBREV && bits.variable(5)? == 2;
    let first_is_literal = bits.fixed(1)? == 1;
    let _record_code = bits.variable(8)?;
    let second_is_blob = bits.fixed(1)? == 0 && bits.fixed(3)? == BLOB;
    let is_used = bits.fixed(abbreviation_width)? == FIRST_APPLICATION_ABBREV;
    if !(has_two_operands && first_is_literal && second_is_blob && is_used) {
        return None;
    }
    let length = bits.variable(6)?;
    bits.next_word()?.get(..length as usize)
}

struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        if width > 64 {
            return None;
        }
        let mut value = 0;
        for shift in 0..width {
            let bit = self.bytes.get(self.position / 8)? >> (self.position % 8) & 1;
            self.position += 1;
            value |= u64::from(bit) << shift;
        }
        Some(value)
    }

    /// A number in chunks whose top bit says that another follows.
    fn variable(&mut self, width: u64) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            value |= self.fixed(width - 1)? << shift;
            if self.fixed(1)? == 0 {
                return Some(value);
            }
        }
        None
    }

    /// What follows, from the next multiple of 32 bits.
    fn next_word(&self) -> Option<&'a [u8]> {
        self.bytes.get(self.position.div_ceil(32) * 4..)
    }
}
