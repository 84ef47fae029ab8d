//! The subcommands of `offld`.

mod bundle;
mod columns;
mod doctor;
mod extract;
pub(crate) mod inspect;
mod manual;
mod run;
mod shims;
mod shrink;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use offld_linker::Result;

pub(crate) use self::run::RUSTC_FOLDER;
use crate::process::{messages, pool};

/// The names of [`Tool`]'s variants. A link must not pay for building clap's tables to learn that it is none of them.
const SUBCOMMANDS: &[&str] = &["help", "shrink", "inspect", "extract", "bundle", "shims", "run", "doctor", "manual"];

/// The linker for AMD ROCm libraries. Without a subcommand it takes lld's command line: see `offld --help`.
#[derive(Parser)]
#[command(name = "offld", disable_version_flag = true)]
struct CommandLine {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(Subcommand)]
enum Tool {
    /// Make finished libraries, programs, archives, folders and wheels smaller, with no relink
    Shrink(shrink::Arguments),
    /// Show the bundles, targets and kernels of a file, and what would make it smaller
    Inspect(inspect::Arguments),
    /// Write out the code objects of a file
    Extract(extract::Arguments),
    /// Make a bundle of code objects
    Bundle(bundle::Arguments),
    /// Make links to offld under the names of the linkers and offload tools
    Shims(shims::Arguments),
    /// Run a build so that clang, hipcc and gcc use offld for every link step
    Run(run::Arguments),
    /// Show which LLVM, code generator and HIP runtime offld finds
    Doctor(doctor::Arguments),
    /// Print the man page or a shell's completions
    Manual(manual::Arguments),
}

pub(crate) fn is_subcommand(word: &str) -> bool {
    SUBCOMMANDS.contains(&word)
}

/// One line on each tool, for the linker's `--help`.
pub(crate) fn summary() -> String {
    let line = |tool: &clap::Command| format!("  {:32}{}\n", tool.get_name(), tool.get_about().unwrap_or_default());
    CommandLine::command().get_subcommands().map(line).collect()
}

/// Runs the subcommand that is the first of `arguments`. Wrong use exits with 2, and a failed tool with 1.
pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let command_line = CommandLine::parse_from([OsString::from("offld")].iter().chain(arguments));
    messages::conclude(run(command_line.tool))
}

fn run(tool: Tool) -> Result<()> {
    let works_on_files = matches!(tool, Tool::Shrink(_) | Tool::Inspect(_) | Tool::Extract(_) | Tool::Bundle(_));
    let _pool = if works_on_files { pool::of_all_cores()? } else { None };
    match tool {
        Tool::Shrink(arguments) => shrink::run(&arguments),
        Tool::Inspect(arguments) => inspect::run(&arguments),
        Tool::Extract(arguments) => extract::run(&arguments),
        Tool::Bundle(arguments) => bundle::run(&arguments),
        Tool::Shims(arguments) => shims::run(&arguments),
        Tool::Run(arguments) => run::run(&arguments),
        Tool::Doctor(arguments) => messages::print(doctor::report(&arguments).as_bytes()),
        Tool::Manual(arguments) => messages::print(&manual::render(&arguments, CommandLine::command())),
    }
}
