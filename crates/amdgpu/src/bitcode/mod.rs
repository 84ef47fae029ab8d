//! Bitcode: what is in it, what to ask of a code generator, and small changes to it.

mod codes;
mod constants;
mod outline;
mod request;
mod rewrite;

pub use constants::constant_strings;
pub use outline::bitcode_shares_lds;
pub use request::{CodeRequest, Module, Verdict};
pub(crate) use request::{WithheldSymbols, request};
pub use rewrite::{Relinking, relink, thin_to_full};
