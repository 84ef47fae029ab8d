//! Bitcode: what to ask of a code generator.

mod constants;
mod outline;
mod rewrite;
mod stream;

pub use constants::constant_strings;
pub use outline::bitcode_shares_lds;
pub use rewrite::{Relinking, relink, thin_to_full};

const MODULE_BLOCK: u64 = 8;
const STRING_TABLE_BLOCK: u64 = 23;
const VARIABLE_RECORD: u64 = 7;
const FUNCTION_RECORD: u64 = 8;
