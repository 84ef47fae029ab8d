//! Watches over a code generator, so that neither a process nor a temporary file outlives the link.
//!
//! Plugins and compilers write temporary files and start programs of their own. They do so in a forked worker, in our
//! process group and with our scratch folder as `TMPDIR`. This process only waits: for the worker, or for the death
//! of the linker, which the kernel reports even after `SIGKILL`.
#![allow(unsafe_code)]

use std::fs::DirBuilder;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::ptr::null_mut;

use rustix::process::{
    Pid, Signal, WaitOptions, getpgrp, getpid, getppid, kill_current_process_group, set_parent_process_death_signal,
    waitpid,
};

use super::workplace::in_file;

/// Makes `scratch`, runs `work` in a forked process, and gives that process's status.
/// If `parent` dies first or asks us to stop, this removes `scratch` and kills our whole process group.
pub(super) fn supervise(parent: i32, scratch: &Path, work: impl FnOnce() -> u8) -> io::Result<ExitStatus> {
    let signals = signal_set(&[libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP]);
    set_blocked_signals(&signals);
    set_parent_process_death_signal(Some(Signal::TERM))?;
    if getppid() != Pid::from_raw(parent) || getpgrp() != getpid() {
        return Err(io::Error::other("the linker that started this code generator is gone"));
    }
    DirBuilder::new().mode(0o700).create(scratch).map_err(|error| in_file("create", scratch, &error))?;

    // SAFETY: this process has one thread, so nothing else reads the environment and no lock is held at the fork.
    let forked = unsafe {
        std::env::set_var("TMPDIR", scratch);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::fork()
    };
    if forked < 0 {
        return Err(io::Error::last_os_error());
    }
    let Some(worker) = Pid::from_raw(forked) else {
        set_blocked_signals(&signal_set(&[]));
        let _ = set_parent_process_death_signal(Some(Signal::KILL));
        std::process::exit(work().into());
    };
    loop {
        let mut signal = 0;
        // SAFETY: both pointers are to initialized locals.
        unsafe { libc::sigwait(&signals, &mut signal) };
        if signal != libc::SIGCHLD {
            abandon(scratch);
        }
        if let Some((_, status)) = waitpid(Some(worker), WaitOptions::NOHANG)? {
            return Ok(ExitStatus::from_raw(status.as_raw()));
        }
    }
}

/// For a process that is to call [`abandon`], and does not supervise.
pub(crate) fn block_termination() {
    set_blocked_signals(&signal_set(&[libc::SIGTERM, libc::SIGINT, libc::SIGHUP]));
}

/// Removes `scratch`, and kills our whole process group.
pub(crate) fn abandon(scratch: &Path) {
    // We have this signal blocked, so it ends only the others.
    let _ = kill_current_process_group(Signal::TERM);
    // A process that is still dying may add a file while we empty the folder.
    for _ in 0..100 {
        if std::fs::remove_dir_all(scratch).is_ok() || !scratch.exists() {
            break;
        }
    }
    let _ = kill_current_process_group(Signal::KILL);
}

fn signal_set(signals: &[i32]) -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initializes the set before any other use.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), *signal);
        }
        set.assume_init()
    }
}

fn set_blocked_signals(signals: &libc::sigset_t) {
    // SAFETY: the set is initialized, and the old one is not asked for.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, signals, null_mut()) };
}
