//! The numbers of the blocks and records of LLVM bitcode that several files here look for.

pub(super) const MODULE_BLOCK: u64 = 8;
pub(super) const STRING_TABLE_BLOCK: u64 = 23;
pub(super) const SYMBOL_TABLE_BLOCK: u64 = 25;
pub(super) const VARIABLE_RECORD: u64 = 7;
pub(super) const FUNCTION_RECORD: u64 = 8;
