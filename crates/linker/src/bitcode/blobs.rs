//! Finds the symbol table and the string table of a bitcode file. Modules are stepped over unread.

use super::bitstream::{Block, Entry, MAGIC};
use crate::base::elf;

const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
const STRTAB_BLOCK_ID: u64 = 23;
const SYMTAB_BLOCK_ID: u64 = 25;

/// The contents of the two blocks that linkers read.
#[derive(Default)]
pub(super) struct Blobs<'a> {
    pub symbols: Option<&'a [u8]>,
    pub strings: Option<&'a [u8]>,
}

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// `None` if a top-level block is damaged.
pub(super) fn find_blobs(mut bytes: &[u8]) -> Option<Blobs<'_>> {
    if bytes.starts_with(WRAPPER_MAGIC) {
        let offset = elf::u32_at(bytes, 8)? as usize;
        let size = elf::u32_at(bytes, 12)? as usize;
        bytes = bytes.get(offset..)?.get(..size)?;
    }
    let mut file = Block::of_file(bytes)?;
    let mut blobs = Blobs::default();
    while let Entry::Block(id, block) = file.next_top_level_block()? {
        match id {
            SYMTAB_BLOCK_ID => blobs.symbols = Some(blob_of(block)?),
            STRTAB_BLOCK_ID => blobs.strings = Some(blob_of(block)?),
            _ => {}
        }
    }
    Some(blobs)
}

/// Both blocks hold one record, which is a blob.
fn blob_of(mut block: Block<'_>) -> Option<&[u8]> {
    match block.next_entry()? {
        Entry::Record(record) if record.operands.is_empty() => Some(record.blob),
        _ => None,
    }
}
