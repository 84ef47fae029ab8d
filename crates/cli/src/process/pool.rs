//! Starts a pool of as many threads as the system will give.

use std::num::NonZero;
use std::os::unix::thread::JoinHandleExt;
use std::{iter, mem, thread};

use offld_linker::{Diagnostics, Result};
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

/// Any parallel job gets this many threads, if there are as many cores.
const USUAL_CAP: usize = 32;
/// A thread costs about a millisecond of processor time, and this much input gives it five of work.
const BYTES_PER_THREAD: u64 = 4 << 20;
const STACK_SIZE: usize = 8 << 20;

/// One thread for each core, as far as inputs of these `sizes` can keep them busy.
pub(crate) fn default_size(sizes: impl Iterator<Item = u64>) -> usize {
    size_for(thread::available_parallelism().map_or(1, NonZero::get), sizes)
}

/// Stops as soon as the answer is known, since a size may cost a system call.
fn size_for(cores: usize, mut sizes: impl Iterator<Item = u64>) -> usize {
    let mut size = cores.min(USUAL_CAP);
    let mut total = 0_u64;
    while size < cores
        && let Some(more) = sizes.next()
    {
        total = total.saturating_add(more);
        size = size.max((total / BYTES_PER_THREAD) as usize).min(cores);
    }
    size
}

/// Makes the calling thread one of a pool, on which its parallel work runs while the result lives.
pub(crate) fn of_all_cores() -> Result<Option<ThreadPool>> {
    start(default_size(iter::empty()), true)
}

/// A thread that cannot be started only never takes work, so a limit on processes or memory fails no link.
/// `None` if the pool would have no thread at all.
pub(crate) fn start(size: usize, includes_caller: bool) -> Result<Option<ThreadPool>> {
    share_one_c_heap();
    let mut has_thread = includes_caller;
    let spawn = |worker: ThreadBuilder| {
        if let Ok(handle) = thread::Builder::new().stack_size(STACK_SIZE).spawn(|| worker.run()) {
            has_thread = true;
            move_to_another_core(&handle);
        }
        Ok(())
    };
    let builder = ThreadPoolBuilder::new().num_threads(size).spawn_handler(spawn);
    let builder = if includes_caller { builder.use_current_thread() } else { builder };
    let pool = builder.build().map_err(|error| Diagnostics::error(format!("cannot start threads: {error}")))?;
    Ok(if has_thread { Some(pool) } else { None })
}

/// glibc would reserve 64 MiB of addresses for each thread, which under `ulimit -v` leaves none for the inputs.
/// Only zstd uses its heap, and seldom.
#[allow(unsafe_code)]
fn share_one_c_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only sets a parameter of `malloc`, under that one's lock.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Linux may queue a new thread behind the one that made it, for milliseconds. It stays free to run anywhere.
#[allow(unsafe_code)]
fn move_to_another_core(handle: &thread::JoinHandle<()>) {
    const SIZE: usize = size_of::<libc::cpu_set_t>();
    // SAFETY: all zeros is an empty set, each call gets the size of its set, and the handle keeps the thread's id valid.
    unsafe {
        let mut allowed: libc::cpu_set_t = mem::zeroed();
        let Ok(own @ ..1024) = usize::try_from(libc::sched_getcpu()) else { return };
        if libc::sched_getaffinity(0, SIZE, &mut allowed) != 0 {
            return;
        }
        let mut others = allowed;
        libc::CPU_CLR(own, &mut others);
        if libc::pthread_setaffinity_np(handle.as_pthread_t(), SIZE, &others) == 0 {
            libc::pthread_setaffinity_np(handle.as_pthread_t(), SIZE, &allowed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_link_takes_every_core() {
        let size = |cores, mebibytes| size_for(cores, iter::repeat_n(1 << 20, mebibytes));
        assert_eq!([size(2, 0), size(2, 1000), size(32, 5)], [2, 2, 32]);
        assert_eq!([size(64, 5), size(64, 200), size(64, 256), size(192, 5000)], [32, 50, 64, 192]);
    }

    #[test]
    fn a_new_thread_may_run_on_every_core() {
        let cores = || thread::available_parallelism().unwrap();
        let pool = start(3, false).unwrap().unwrap();
        assert_eq!(pool.broadcast(|_| cores()), [cores(); 3]);
    }
}
