//! `real-ld`, which gcc runs in preference to any other linker. `offld run` has one, to reach the links of rustc.
//!
//! rustc passes gcc a `-B` folder that holds its own lld, and that comes before `COMPILER_PATH`. So this looks for the
//! linker as gcc would have, but passes over that folder.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use super::linker;
use super::tools::RUSTC_FOLDER;
use crate::arguments::flavor_of_name;
use crate::process::messages::{conclude, relay};
use crate::support::errors::cannot;

pub(crate) fn main(arguments: &[OsString]) -> ExitCode {
    let name = wanted_linker();
    let Some(program) = find(&name) else { return linker::link(flavor_of_name(&name), arguments) };
    // gcc shows the linker's command line for these, and CMake reads the linker's path from it.
    if arguments.iter().any(|word| word == "-v" || word == "--version") {
        relay(&format!("{} {}", program.display(), arguments.join(" ".as_ref()).display()));
    }
    if is_offld(&program) {
        return linker::link(flavor_of_name(&name), arguments);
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

fn is_offld(program: &Path) -> bool {
    let Ok(own_path) = env::current_exe() else { return false };
    fs::canonicalize(program).is_ok_and(|path| path == own_path)
}
