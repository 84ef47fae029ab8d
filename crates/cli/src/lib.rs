//! The offld program. From the bottom up: `options` describe a link, `support` handles files and memory, `repack`
//! makes bundles, `link` links, `arguments` parses, `process` has all that is process-wide, and `commands` joins them.

mod arguments;
mod commands;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod link;
mod options;
mod process;
mod repack;
mod shrink;
mod support;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use offld_linker::options::Flavor;

use crate::arguments::flavor_of_name;
use crate::commands::step::Step;
use crate::commands::{bundler, linker, real_ld, tools, wrapper};
use crate::process::fault;
use crate::process::generators::child;
use crate::process::remote::{folder, worker};

/// Runs the program that `command_line` asks for, by the name that it was started as and by its first argument.
///
/// This takes over the process: it may fork, handle signals and exit without returning.
pub fn main(command_line: &[OsString]) -> ExitCode {
    let (program, arguments) = match command_line {
        [program, arguments @ ..] => (program.as_os_str(), arguments),
        [] => (OsStr::new(""), command_line),
    };
    let name = Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or("offld");
    let first = arguments.first().and_then(|argument| argument.to_str()).unwrap_or_default();
    if first == child::CHILD_FLAG {
        return child::main(&arguments[1..]);
    }
    if first == folder::KEEPER_FLAG {
        return folder::keeper_main(&arguments[1..]);
    }
    if worker::is_asked_for(name, arguments) {
        return worker::main(arguments);
    }
    fault::report_faults();
    let step = Step::new(Some(name), Path::new(program), arguments);
    match (without_version(name), first) {
        ("real-ld", _) => real_ld::main(&step),
        (name, _) if flavor_of_name(name) == Flavor::Gnu => linker::link(&step, Flavor::Gnu),
        ("ld.lld" | "ld.mold" | "lld", _) => linker::link(&step, Flavor::Lld),
        ("clang-offload-bundler", _) => bundler::main(arguments),
        ("clang-linker-wrapper", _) => wrapper::main(&step),
        (name, first) if name != "ld.offld" && tools::is_subcommand(first) => tools::main(arguments),
        _ => linker::link(&step.in_place_of(None), Flavor::Lld),
    }
}

/// Distributions install `clang-offload-bundler` as `clang-offload-bundler-22`, and so on.
fn without_version(name: &str) -> &str {
    match name.rsplit_once('-') {
        Some((base, version)) if version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') => base,
        _ => name,
    }
}
