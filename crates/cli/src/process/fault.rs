//! Turns what would be a panic or a signal into a message and exit status 1.
//!
//! Only the jobserver's tokens need giving back: an unfinished output has no name, and children die with their parent.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, mem, panic, ptr, thread};

use super::tokens;

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub(crate) fn report_faults() {
    panic::set_hook(Box::new(|panic| {
        let message = panic.to_string().replacen("panicked", "internal error", 1).replacen('\n', " ", 1);
        die(&format!("{message}\n>>> this is a bug; --reproduce=FILE packs up the link"));
    }));
    handle(libc::SIGBUS, on_bus_error);
    handle(libc::SIGABRT, on_abort);
    // The write then fails with EFBIG. A handler, unlike SIG_IGN, does not pass to the programs that we start.
    handle(libc::SIGXFSZ, on_file_too_large);
    // If our parent ignores this, so do we, and could not learn how our own children end.
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

fn handle(signal: c_int, handler: Handler) {
    // SAFETY: all zeros is a valid `sigaction`, and `Handler` is the signature that SA_SIGINFO calls for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

extern "C" fn on_file_too_large(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {}

/// Rust's runtime aborts when memory or a stack runs out, after saying which.
extern "C" fn on_abort(_: c_int, _: *mut libc::siginfo_t, _: *mut c_void) {
    die("stopped for the reason above; if memory ran out, raise the limit or lower --threads")
}

/// This may allocate: the signal comes from a read of a mapped file, which the allocator never does.
extern "C" fn on_bus_error(_: c_int, information: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`, which for SIGBUS holds the address.
    let address = unsafe { (*information).si_addr() }.addr();
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let file = file_at(&maps, address).unwrap_or("an input file");
    die(&format!("{file}: the file shrank or became unreadable during the link"))
}

/// The file that `/proc/self/maps` shows at an address.
fn file_at(maps: &str, address: usize) -> Option<&str> {
    let holds_address = |line: &&str| address_range(line).is_some_and(|range| range.contains(&address));
    let line = maps.lines().find(holds_address)?;
    Some(&line[line.find('/')?..])
}

/// A line of that file starts with `START-END`, in hexadecimal.
fn address_range(line: &str) -> Option<Range<usize>> {
    let (range, _) = line.split_once(' ')?;
    let (start, end) = range.split_once('-')?;
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}

/// Prints an error and exits, without locks or allocation. Of threads that fail together, one speaks.
pub(crate) fn die(message: &str) -> ! {
    static DYING: AtomicBool = AtomicBool::new(false);
    while DYING.swap(true, Ordering::Relaxed) {
        thread::yield_now();
    }
    for part in ["offld: error: ", message, "\n"] {
        let _ = rustix::io::write(rustix::stdio::stderr(), part.as_bytes());
    }
    tokens::return_all();
    exit_now(1)
}

pub(crate) fn exit_now(status: c_int) -> ! {
    // SAFETY: `_exit` has no preconditions, and may be called from a signal handler.
    unsafe { libc::_exit(status) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_to_its_file() {
        let maps = "1000-2000 rw-p 00000000 00:00 0 \n2000-4000 r--p 00000000 fe:01 77     /a b/c.o\n";
        assert_eq!([0x1000, 0x3fff, 0x4000].map(|address| file_at(maps, address)), [None, Some("/a b/c.o"), None]);
    }
}
