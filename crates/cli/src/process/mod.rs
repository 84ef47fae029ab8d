//! All that belongs to the process: its terminal, environment, threads and children.

pub(crate) mod clang_jobs;
pub(crate) mod displaced;
pub(crate) mod fault;
pub(crate) mod fork;
pub(crate) mod generators;
pub(crate) mod messages;
mod plugin_fit;
pub(crate) mod pool;
pub(crate) mod progress;
pub(crate) mod remote;
pub(crate) mod statistics;
pub(crate) mod terminal;
pub(crate) mod threads;
pub(crate) mod time_trace;
mod tokens;
pub(crate) mod toolchain;

pub(crate) use self::remote::Dispatcher;
pub(crate) use self::terminal::Terminal;
use crate::arguments;
use crate::link::session::Services;

/// What a link in this process is handed.
pub(crate) fn services<'a>(backend: &'a Dispatcher<'_>) -> Services<'a> {
    Services { backend, observer: &Terminal, parse_device_line: arguments::parse_device_line }
}
