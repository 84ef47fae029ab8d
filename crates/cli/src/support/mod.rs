//! Files and memory: what every other part of the program uses.

pub(crate) mod budget;
pub(crate) mod cache;
pub(crate) mod elf;
pub(crate) mod errors;
pub(crate) mod files;
pub(crate) mod folder;
pub(crate) mod observer;
pub(crate) mod output;
pub(crate) mod target_id;
