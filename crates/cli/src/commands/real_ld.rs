//! `real-ld`, which gcc runs in preference to any other linker. `offld run` has one, to reach the links of rustc.
//!
//! rustc passes gcc a `-B` folder that holds its own lld, and that comes before `COMPILER_PATH`. So this looks for the
//! linker as gcc would have, but passes over that folder.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use super::linker;
use super::step::Step;
use super::tools::RUSTC_FOLDER;
use crate::arguments::flavor_of_name;
use crate::process::displaced::is_offld;
use crate::process::messages::{conclude, relay};
use crate::support::errors::cannot;

pub(crate) fn main(step: &Step<'_>) -> ExitCode {
    let arguments = step.arguments;
    let name = wanted_linker();
    let link = || linker::link(&step.in_place_of(Some(&name)), flavor_of_name(&name));
    let Some(program) = find(&name) else { return link() };
    // gcc shows the linker's command line for these, and CMake reads the linker's path from it.
    if arguments.iter().any(|word| word == "-v" || word == "--version") {
        relay(&format!("{} {}", program.display(), arguments.join(" ".as_ref()).display()));
    }
    if is_offld(&program) {
        return link();
    }
    conclude(Err(cannot("run", &program, &Command::new(&program).args(arguments).exec())))
}

/// gcc leaves its own options in the environment, each in single quotes.
fn wanted_linker() -> String {
    let options = env::var_os("COLLECT_GCC_OPTIONS").unwrap_or_default();
    let options = options.to_string_lossy();
    match options.rsplit('\'').find_map(|option| option.strip_prefix("-fuse-ld=")) {
        Some(kind) => format!("ld.{kind}"),
        None => "ld".to_owned(),
    }
}

/// gcc has put its `-B` folders first in `COMPILER_PATH`.
fn find(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("COMPILER_PATH")?;
    let folders = env::split_paths(&folders).filter(|folder| !folder.ends_with(RUSTC_FOLDER));
    folders.map(|folder| folder.join(name)).find(|path| path.is_file())
}
