//! Linker scripts.

/// The commands of all linker scripts of a link, and its `--defsym` assignments.
#[derive(Clone, Debug, Default)]
pub struct Script {}
