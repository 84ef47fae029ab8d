//! The `offld` executable.

/// It takes memory in huge pages and reuses what earlier passes freed, which saves most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    offld::main(&std::env::args_os().collect::<Vec<_>>())
}
