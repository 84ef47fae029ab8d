//! All that belongs to the process: its terminal, environment, threads and children.

pub(crate) mod clang_jobs;
pub(crate) mod fault;
pub(crate) mod fork;
pub(crate) mod generators;
pub(crate) mod listings;
pub(crate) mod messages;
pub(crate) mod pool;
pub(crate) mod progress;
pub(crate) mod threads;
pub(crate) mod time_trace;
