//! The vocabulary of the engine: ids, ELF records, diagnostics, and small tools that know nothing of linking.

pub(crate) mod dedupe;
pub(crate) mod demangle;
pub(crate) mod diagnostics;
pub(crate) mod elf;
pub(crate) mod glob;
pub(crate) mod glob_index;
pub(crate) mod ids;
pub(crate) mod input;
pub(crate) mod parallel;
pub(crate) mod prefetch;
pub(crate) mod report;
pub(crate) mod text;
pub(crate) mod typed_diagnostics;
