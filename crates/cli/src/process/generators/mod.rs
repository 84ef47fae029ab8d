//! Runs code generators in child processes.

pub(crate) mod child;
pub(crate) mod launch;
pub(crate) mod schedule;
