//! Runs a large link in a child, so that the caller need not wait while the kernel unmaps gigabytes.
#![allow(unsafe_code)]

use std::io::{self, PipeReader, PipeWriter, Read, Write};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::{fault, tokens};

pub(crate) enum Fork {
    Forbidden,
    Allowed,
    /// This is the child, and a byte down this pipe tells the parent that the link succeeded.
    Child(PipeWriter),
}

impl Fork {
    pub fn new(allowed: bool) -> Self {
        if allowed { Self::Allowed } else { Self::Forbidden }
    }

    pub fn is_child(&self) -> bool {
        matches!(self, Self::Child(_))
    }

    /// Returns only in the child, or in this process if there can be none. No thread may have been started.
    pub fn enter(&mut self) {
        if !matches!(self, Self::Allowed) {
            return;
        }
        let parent = process::getpid();
        let Ok((reader, writer)) = io::pipe() else { return };
        // SAFETY: the process has one thread, so the child inherits no lock that another holds.
        match unsafe { libc::fork() } {
            ..0 => {}
            0 => {
                // Whoever kills the parent means the link. The parent may be gone before this takes effect.
                let _ = process::set_parent_process_death_signal(Some(Signal::KILL));
                if process::getppid() != Some(parent) {
                    fault::exit_now(1);
                }
                *self = Self::Child(writer);
            }
            child => {
                drop(writer);
                tokens::delegate_to(child);
                wait_for(Pid::from_raw(child), reader)
            }
        }
    }

    /// Lets the parent exit with success. The output must be in place and closed.
    pub fn release_caller(&mut self) {
        let Self::Child(pipe) = self else { return };
        // A build tool reads these until the last process that has them lets go.
        for stream in 0..3 {
            // SAFETY: nothing is printed after this, and no file is opened that could take their numbers.
            unsafe { libc::close(stream) };
        }
        let _ = pipe.write_all(&[0]);
    }
}

/// After a failure the parent waits for the child's end, so that no process stays.
fn wait_for(child: Option<Pid>, mut pipe: PipeReader) -> ! {
    if pipe.read_exact(&mut [0]).is_ok() {
        fault::exit_now(0);
    }
    let status = process::waitpid(child, WaitOptions::empty()).ok().flatten().map(|(_, status)| status);
    match status.and_then(|status| status.terminating_signal()) {
        Some(libc::SIGKILL) => fault::die("the link was killed by signal 9; the system may be out of memory"),
        Some(signal) => fault::die(&format!("the link was killed by signal {signal}")),
        // The child may have become another tool, whose status is the answer.
        None => fault::exit_now(status.and_then(|status| status.exit_status()).unwrap_or(1)),
    }
}
