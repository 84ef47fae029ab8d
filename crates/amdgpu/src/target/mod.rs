//! What code runs on: processors, target ids, triples and relocation types.

pub(crate) mod compatibility;
pub(crate) mod header;
pub(crate) mod processor;
pub(crate) mod relocations;
pub(crate) mod target_id;
pub(crate) mod triple;
