//! The child process that generates code. LLVM's options and the plugin interface are process-wide, and a compiler
//! can crash, so each job has a process to itself.

mod compiler;
mod plugin;
mod plugin_api;
mod private_symbols;
mod supervisor;
mod workplace;

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

pub(crate) use self::supervisor::{abandon, block_termination};
pub(crate) use self::workplace::in_file;
use self::workplace::{Workplace, complain};
use crate::link::codegen::job::Route;

/// The first argument that makes offld such a child. Its parent's id, a thread count and a scratch folder follow.
pub(crate) const CHILD_FLAG: &str = "--code-generator-child";

/// Runs the job on standard input. `arguments` are those after [`CHILD_FLAG`].
pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    ExitCode::from(run(arguments).unwrap_or_else(complain))
}

fn run(arguments: &[OsString]) -> io::Result<u8> {
    let misuse = || io::Error::other(format!("{CHILD_FLAG} is for offld's own use"));
    let [parent, threads, scratch] = arguments else { return Err(misuse()) };
    let parent = parent.to_string_lossy().parse().map_err(|_| misuse())?;
    let threads = threads.to_string_lossy().parse().map_err(|_| misuse())?;
    let mut workplace = Workplace::receive(threads, scratch.into())?.ok_or_else(misuse)?;
    private_symbols::internalize_early(&mut workplace.job);
    // The plugin's callbacks reach it through a static.
    let workplace = &*Box::leak(Box::new(workplace));
    let status = generate_and_deliver(parent, workplace);
    let _ = std::fs::remove_dir_all(&workplace.scratch);
    status
}

/// LLVM's plugin exits by itself once it has written assembly, so the supervisor delivers a final output.
fn generate_and_deliver(parent: i32, workplace: &'static Workplace) -> io::Result<u8> {
    let status = supervisor::supervise(parent, &workplace.scratch, || generate(workplace).unwrap_or_else(complain))?;
    if status.success() && workplace.job.recipe.is_final {
        workplace.deliver(&workplace.final_output())?;
    }
    Ok(exit_code(status))
}

fn generate(workplace: &'static Workplace) -> io::Result<u8> {
    match workplace.job.recipe.route {
        Route::LlvmPlugin | Route::GccPlugin => plugin::generate(workplace).map(|()| 0),
        Route::Compiler | Route::OldCompiler => compiler::generate(workplace).map(exit_code),
        Route::Part => compiler::generate_part(workplace).map(exit_code),
    }
}

/// A status as a shell gives it, so that a signal is still known after passing through our processes.
fn exit_code(status: ExitStatus) -> u8 {
    match status.signal() {
        Some(signal) => (128 + signal) as u8,
        None => status.code().unwrap_or(1) as u8,
    }
}
