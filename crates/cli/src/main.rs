//! The `offld` executable.

use libmimalloc_sys::{mi_option_arena_reserve, mi_option_set};
use rustix::process::{Resource, getrlimit};

/// It takes memory in huge pages and reuses what earlier passes freed, which saves most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Rust's runtime allocates before `main`, which would be too late.
#[allow(unsafe_code)]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = respect_address_limit;

/// mimalloc reserves addresses a gigabyte at a time, which under `ulimit -v` leaves none for inputs or for LLVM.
#[allow(unsafe_code)]
extern "C" fn respect_address_limit() {
    const RESERVE_IN_KIB: std::ffi::c_long = 32 << 10;
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: no other thread exists that could read the option meanwhile.
        unsafe { mi_option_set(mi_option_arena_reserve, RESERVE_IN_KIB) };
    }
}

fn main() -> std::process::ExitCode {
    offld::main(&std::env::args_os().collect::<Vec<_>>())
}
