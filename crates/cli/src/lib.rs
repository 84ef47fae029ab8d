//! The offld program: options, offload orchestration, tools, and everything that is process-wide.

mod arguments;
mod budget;
mod bundler_tool;
mod cache;
mod codegen;
mod command;
mod device_code;
mod device_link;
mod driver;
mod elf;
mod errors;
mod files;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod listings;
mod messages;
mod offload;
mod output;
mod pipeline;
mod pool;
mod progress;
mod repack;
mod session;
mod tools;
mod wrapper_tool;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

/// Runs the program that `command_line` asks for, by the name that it was started as and by its first argument.
///
/// This takes over the process: it may fork, handle signals and exit without returning.
pub fn main(command_line: &[OsString]) -> ExitCode {
    let (program, arguments) = command_line.split_first().map_or((OsStr::new(""), &[][..]), |(a, b)| (a, b));
    let name = Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or("offld");
    let first = arguments.first().and_then(|argument| argument.to_str()).unwrap_or_default();
    if first == codegen::CHILD_FLAG {
        return codegen::child_main(&arguments[1..]);
    }
    driver::report_faults();
    match (without_version(name), first) {
        ("ld" | "ld.bfd" | "ld.gold" | "ld.lld" | "ld.mold" | "ld.offld" | "lld", _) => driver::link(arguments),
        ("clang-offload-bundler", _) => bundler_tool::main(arguments),
        ("clang-linker-wrapper", _) => wrapper_tool::main(Path::new(program), arguments),
        (_, first) if tools::is_subcommand(first) => tools::main(arguments),
        _ => driver::link(arguments),
    }
}

/// Distributions install `clang-offload-bundler` as `clang-offload-bundler-22`, and so on.
fn without_version(name: &str) -> &str {
    match name.rsplit_once('-') {
        Some((base, version)) if version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => base,
        _ => name,
    }
}
