//! Starts a pool of as many threads as the system will give.

use std::num::NonZero;
use std::thread;

use offld_linker::{Diagnostics, Result};
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

/// The kernel's locks on page tables and on the output leave little for more threads to gain.
const DEFAULT_CAP: usize = 32;
const STACK_SIZE: usize = 8 << 20;

pub(crate) fn default_size() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).min(DEFAULT_CAP)
}

/// Makes the calling thread one of a pool, on which its parallel work runs while the result lives.
pub(crate) fn of_all_cores() -> Result<Option<ThreadPool>> {
    start(default_size(), true)
}

/// A thread that cannot be started only never takes work, so a limit on processes or memory fails no link.
/// `None` if the pool would have no thread at all.
pub(crate) fn start(size: usize, includes_caller: bool) -> Result<Option<ThreadPool>> {
    let mut has_thread = includes_caller;
    let spawn = |worker: ThreadBuilder| {
        has_thread |= thread::Builder::new().stack_size(STACK_SIZE).spawn(|| worker.run()).is_ok();
        Ok(())
    };
    let builder = ThreadPoolBuilder::new().num_threads(size).spawn_handler(spawn);
    let builder = if includes_caller { builder.use_current_thread() } else { builder };
    let pool = builder.build().map_err(|error| Diagnostics::error(format!("cannot start threads: {error}")))?;
    Ok(if has_thread { Some(pool) } else { None })
}
