//! What code runs on: processors, target ids, triples and relocation types.

pub(crate) mod engine_target;
pub(crate) mod processor;
pub(crate) mod target_id;
pub(crate) mod triple;
