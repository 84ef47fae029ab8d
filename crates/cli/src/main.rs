//! The `offld` executable.

fn main() -> std::process::ExitCode {
    offld::main(&std::env::args_os().collect::<Vec<_>>())
}
