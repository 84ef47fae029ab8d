//! The byte strings among a module's constants.

use offld_linker::bitstream::{Block, Record};

use super::codes::MODULE_BLOCK;

const INFORMATION_BLOCK: u64 = 0;
const CONSTANTS_BLOCK: u64 = 11;
const STRING_RECORD: u64 = 8;
/// The same, without its final zero.
const C_STRING_RECORD: u64 = 9;

/// The arrays of bytes that initialize a bitcode file's variables. `None` if the bitcode is not sound.
pub fn constant_strings(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut strings = Vec::new();
    for (_, module) in Block::of_file(bytes)?.nested_blocks().filter(|(id, _)| *id == MODULE_BLOCK) {
        let mut information = None;
        for (id, mut block) in module.nested_blocks() {
            if id == INFORMATION_BLOCK {
                information = Some(block);
            } else if id == CONSTANTS_BLOCK {
                block.inherit(id, information.clone()?)?;
                strings.extend(block.records()?.iter().filter_map(string_of));
            }
        }
    }
    Some(strings)
}

fn string_of(record: &Record<'_>) -> Option<Vec<u8>> {
    match record.code {
        STRING_RECORD => Some(record.bytes().collect()),
        C_STRING_RECORD => Some(record.bytes().chain([0]).collect()),
        _ => None,
    }
}
