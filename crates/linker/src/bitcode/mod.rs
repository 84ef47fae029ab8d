//! Reads LLVM bitcode without LLVM.

mod bitstream;
mod symbol_table;

pub(crate) use self::bitstream::is_bitcode;
pub use self::symbol_table::{BitcodeIdentity, bitcode_identity};
pub(crate) use self::symbol_table::{LtoSymbol, LtoSymbolTable};
