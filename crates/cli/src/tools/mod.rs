//! The subcommands of `offld`.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use offld_linker::Result;

use crate::driver;

/// The names of [`Tool`]'s variants. A link must not pay for building clap's tables to learn that it is none of them.
const SUBCOMMANDS: &[&str] = &["help", "inspect", "extract", "bundle", "shims", "run", "doctor"];

/// The linker for AMD ROCm libraries. Without a subcommand it takes lld's command line: see `offld --help`.
#[derive(Parser)]
#[command(name = "offld", disable_version_flag = true)]
struct CommandLine {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(Subcommand)]
enum Tool {}

pub(crate) fn is_subcommand(word: &str) -> bool {
    SUBCOMMANDS.contains(&word)
}

/// Runs the subcommand that is the first of `arguments`. Wrong use exits with 2, and a failed tool with 1.
pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let command_line = CommandLine::parse_from([OsString::from("offld")].iter().chain(arguments));
    driver::conclude(run(command_line.tool))
}

fn run(tool: Tool) -> Result<()> {
    match tool {}
}
