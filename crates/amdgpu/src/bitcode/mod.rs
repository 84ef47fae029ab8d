//! Bitcode: what to ask of a code generator.

mod outline;
mod stream;

pub use outline::bitcode_shares_lds;
