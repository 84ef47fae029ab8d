//! The process around a link.

use std::ffi::OsString;
use std::process::ExitCode;

use offld_linker::{Diagnostics, Result};

/// Runs a link with lld's command line.
pub(crate) fn link(_arguments: &[OsString]) -> ExitCode {
    conclude(Err(Diagnostics::error("the command line parser is not built yet")))
}

/// Prints the errors of a tool, if it failed, and gives the exit status.
pub(crate) fn conclude(result: Result<()>) -> ExitCode {
    let Err(diagnostics) = result else { return ExitCode::SUCCESS };
    diagnostics.0.iter().for_each(|diagnostic| eprintln!("offld: {diagnostic}"));
    ExitCode::FAILURE
}

/// Makes a panic on any thread end the process with a message and status 1.
pub(crate) fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("offld: error: internal error: {panic}");
        std::process::exit(1);
    }));
}
