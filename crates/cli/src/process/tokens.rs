//! The tokens that the link takes from make's jobserver. They go back even if a signal or a fault ends it.
//!
//! A token that is lost is a slot that the whole build does without from then on.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::{mem, ptr};

use rustix::process::getpid;

/// What a signal handler needs to know.
struct Account {
    client: OnceLock<jobserver::Client>,
    /// The process that took the tokens. A child that has not started its program yet has our handler too.
    owner: AtomicI32,
    held: AtomicUsize,
    /// How many threads are between a read or write of the jobserver and their update of `held`.
    transfers: AtomicUsize,
    /// The signal that has come, or 0.
    signal: AtomicI32,
    is_stopping: AtomicBool,
    /// The child that does the link for this process, or 0.
    delegate: AtomicI32,
}

static ACCOUNT: Account = Account {
    client: OnceLock::new(),
    owner: AtomicI32::new(0),
    held: AtomicUsize::new(0),
    transfers: AtomicUsize::new(0),
    signal: AtomicI32::new(0),
    is_stopping: AtomicBool::new(false),
    delegate: AtomicI32::new(0),
};

/// One token. Dropping it gives it back.
pub(super) struct Token(Option<jobserver::Acquired>);

impl Token {
    pub fn try_take(client: &jobserver::Client) -> Option<Self> {
        transfer(|| {
            let acquired = client.try_acquire().ok()??;
            ACCOUNT.owner.store(own_id(), SeqCst);
            ACCOUNT.held.fetch_add(1, SeqCst);
            Some(Self(Some(acquired)))
        })?
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        transfer(|| {
            if ACCOUNT.held.fetch_update(SeqCst, SeqCst, |held| held.checked_sub(1)).is_ok() {
                self.0 = None;
            }
        });
        // If it is still here, `return_all` answers for it.
        mem::forget(self.0.take());
    }
}

/// Makes the signals that ask a process to end give the tokens back first.
pub(super) fn return_on_signals(client: &jobserver::Client) {
    ACCOUNT.client.get_or_init(|| client.clone());
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
        // SAFETY: all zeros is a valid `sigaction`, and the handler makes only calls that are safe in one.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            if action.sa_sigaction != libc::SIG_IGN {
                action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
    }
}

/// Passes those signals on to a child, which would otherwise be killed with its tokens when this process ends.
pub(super) fn delegate_to(child: libc::pid_t) {
    ACCOUNT.delegate.store(child, SeqCst);
}

/// For a process that is about to end without unwinding. It takes no lock and does not allocate.
pub(super) fn return_all() {
    if let Some(client) = ACCOUNT.client.get()
        && ACCOUNT.owner.load(SeqCst) == own_id()
    {
        for _ in 0..ACCOUNT.held.swap(0, SeqCst) {
            let _ = client.release_raw();
        }
    }
}

fn own_id() -> i32 {
    getpid().as_raw_nonzero().get()
}

/// Does `work` unless a signal has come. One that comes meanwhile takes effect afterwards.
fn transfer<T>(work: impl FnOnce() -> T) -> Option<T> {
    ACCOUNT.transfers.fetch_add(1, SeqCst);
    let result = if ACCOUNT.signal.load(SeqCst) == 0 { Some(work()) } else { None };
    if ACCOUNT.transfers.fetch_sub(1, SeqCst) == 1 && ACCOUNT.signal.load(SeqCst) != 0 {
        stop();
    }
    result
}

extern "C" fn on_signal(signal: c_int) {
    let delegate = ACCOUNT.delegate.load(SeqCst);
    if delegate != 0 {
        // SAFETY: both calls are safe in a handler, and the status is not asked for.
        unsafe {
            libc::kill(delegate, signal);
            libc::waitpid(delegate, ptr::null_mut(), 0);
        }
    }
    let owner = ACCOUNT.owner.load(SeqCst);
    if delegate != 0 || (owner != 0 && owner != own_id()) {
        return end_by(signal);
    }
    ACCOUNT.signal.store(signal, SeqCst);
    if ACCOUNT.transfers.load(SeqCst) == 0 {
        stop();
    }
}

fn stop() {
    if !ACCOUNT.is_stopping.swap(true, SeqCst) {
        return_all();
        end_by(ACCOUNT.signal.load(SeqCst));
    }
}

/// The caller of the link must see which signal ended it. In a handler, this takes effect on return.
fn end_by(signal: c_int) {
    // SAFETY: the default action runs no code of ours, and both calls are safe in a handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
