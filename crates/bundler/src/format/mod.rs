//! The encodings: how bundles and containers lie in bytes. Nothing here looks into an id or a payload.
//!
//! `error`, `fields` and `pieces` are the tools. `plain`, `text`, `compressed`, `container` and `kpack` are one
//! encoding each. `stored` is on top, and stands for a bundle that may be plain or compressed.

pub(crate) mod compressed;
pub(crate) mod container;
pub(crate) mod error;
mod fields;
pub mod kpack;
pub(crate) mod pieces;
pub(crate) mod plain;
pub(crate) mod stored;
pub(crate) mod text;
