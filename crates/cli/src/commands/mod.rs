//! The ways to start offld: as a linker, as the bundler, as the wrapper, or with a subcommand.

pub(crate) mod bundler;
pub(crate) mod linker;
pub(crate) mod real_ld;
pub(crate) mod step;
pub(crate) mod tools;
pub(crate) mod wrapper;
