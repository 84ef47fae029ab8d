//! The `offld` executable: its allocator, its start and its exit.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::process::ExitCode;
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use libmimalloc_sys::{mi_option_arena_reserve, mi_option_set};
use mimalloc::MiMalloc;
use rustix::process::{Resource, getrlimit};

// With the unwinder linked in, each start is spared loading `libgcc_s`, which is 5% of a small link.
#[cfg(target_env = "gnu")]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// mimalloc takes memory in huge pages and reuses what earlier passes freed, which saves most page faults.
///
/// Between 10 and 80 KiB it has twelve sizes of block, and each costs every thread half a MiB. We ask for three.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline(always)]
fn coarse(layout: Layout) -> Layout {
    const UNIT: usize = 10 << 10;
    match layout.size().div_ceil(UNIT) {
        units @ 2..=8 => Layout::from_size_align(units.next_power_of_two() * UNIT, layout.align()).unwrap_or(layout),
        _ => layout,
    }
}

// SAFETY: every block is mimalloc's, at least as large as asked for, and given back with the layout that it got.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises hold for the larger layout too.
        unsafe { MiMalloc.alloc(coarse(layout)) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        unsafe { MiMalloc.alloc_zeroed(coarse(layout)) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as for `alloc`.
        unsafe { MiMalloc.dealloc(block, coarse(layout)) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let size = Layout::from_size_align(size, layout.align()).map_or(size, |new| coarse(new).size());
        // SAFETY: as for `alloc`.
        unsafe { MiMalloc.realloc(block, coarse(layout), size) }
    }
}

/// Rust's runtime allocates before `main`, which would be too late.
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = respect_address_limit;

/// mimalloc reserves addresses a gigabyte at a time, which under `ulimit -v` leaves none for inputs or for LLVM.
extern "C" fn respect_address_limit() {
    const RESERVE_IN_KIB: std::ffi::c_long = 32 << 10;
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: no other thread exists that could read the option meanwhile.
        unsafe { mi_option_set(mi_option_arena_reserve, RESERVE_IN_KIB) };
    }
}

static HAS_SUCCEEDED: AtomicBool = AtomicBool::new(false);

/// mimalloc's destructor would give its memory back piece by piece, which the kernel does faster at once.
/// This skips it with every `.fini_array`, but runs after a plugin's C++ destructors.
extern "C" fn exit_early() {
    if HAS_SUCCEEDED.load(Relaxed) {
        // SAFETY: a null stream stands for all of C's, and `_exit` has no preconditions.
        unsafe {
            libc::fflush(ptr::null_mut());
            libc::_exit(0);
        }
    }
}

fn main() -> ExitCode {
    // SAFETY: the handler does not unwind, and lives as long as the process.
    unsafe { libc::atexit(exit_early) };
    let code = offld::main(&std::env::args_os().collect::<Vec<_>>());
    // Profilers write their results at the exit.
    let is_profiled = ["LLVM_PROFILE_FILE", "LD_PRELOAD"].iter().any(|name| std::env::var_os(name).is_some());
    HAS_SUCCEEDED.store(code == ExitCode::SUCCESS && !is_profiled, Relaxed);
    code
}
