//! Turns bitcode into objects, with the installed compiler, in child processes.

pub(crate) mod cache;
