//! Runs a few system calls where a kill of this process, or of its process group, cannot come between them.
//!
//! They run in a child with a process group of its own. Like the child of `vfork`, it shares our memory while the
//! calling thread waits, so its cost does not grow with the size of the link.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, WaitOptions, getpid, getppid, setpgid, waitpid};

const STACK_SIZE: usize = 64 << 10;

/// The process that asked for the work, if that is another than the one that does it.
#[derive(Clone, Copy)]
pub(super) struct Caller(Option<Pid>);

impl Caller {
    /// Fails if it has been killed.
    pub fn check(self) -> io::Result<()> {
        if self.0.is_none() || self.0 == getppid() { Ok(()) } else { Err(Errno::CANCELED.into()) }
    }
}

/// `work` must not allocate or lock: a kill may have stopped our other threads anywhere. Its errors must be the
/// system's. Where no process can be started, it runs unshielded.
pub(super) fn run(work: impl Fn(Caller) -> io::Result<()>) -> io::Result<()> {
    let caller = Caller(Some(getpid()));
    let mut entry: &dyn Fn() -> c_int = &|| {
        let _ = setpgid(None, None);
        match work(caller) {
            Ok(()) => 0,
            Err(error) => error.raw_os_error().unwrap_or(libc::EIO),
        }
    };
    let mut stack = Vec::<u128>::with_capacity(STACK_SIZE / size_of::<u128>());
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    // SAFETY: this thread sleeps until the child has exited, so the stack, `entry` and the thread's own state are the
    // child's alone for as long as it runs.
    let child = unsafe { libc::clone(enter, top.cast(), libc::CLONE_VM | libc::CLONE_VFORK, (&raw mut entry).cast()) };
    if child < 0 {
        return work(Caller(None));
    }
    // The child sends no signal at its end, so an ignored SIGCHLD cannot lose its status. Such a child needs this flag.
    let options = WaitOptions::from_bits_retain(libc::__WALL as u32);
    let status = retry_on_intr(|| waitpid(Pid::from_raw(child), options))?;
    match status.and_then(|(_, status)| status.exit_status()) {
        Some(0) => Ok(()),
        Some(number) => Err(io::Error::from_raw_os_error(number)),
        None => Err(io::Error::other("the process that renames it was killed")),
    }
}

extern "C" fn enter(entry: *mut c_void) -> c_int {
    // SAFETY: `run` passes a pointer to such a reference.
    unsafe { (*entry.cast::<&dyn Fn() -> c_int>())() }
}
