//! Reads LLVM bitcode without LLVM.

pub mod bitstream;
mod blobs;
mod resolution;
mod symbol_table;

pub(crate) use self::blobs::is_bitcode;
pub use self::resolution::SymbolResolution;
pub use self::symbol_table::{BitcodeIdentity, bitcode_identity};
pub(crate) use self::symbol_table::{LtoSymbol, LtoSymbolTable};
