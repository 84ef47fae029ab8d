//! `offld run`: starts a build whose compilers find offld in place of every linker and offload tool.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use offld_linker::{Diagnostics, Result};

use super::shims;
use crate::commands::step::STRICT;
use crate::support::errors::cannot;

/// What compilers look for when a build asks for a linker by name, with `-fuse-ld`, and what gcc looks for first.
const OTHER_LINKERS: &[&str] = &["ld.bfd", "ld.gold", "ld.mold", "real-ld"];

/// The name of the folder that holds rustc's lld.
pub(crate) const RUSTC_FOLDER: &str = "gcc-ld";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Refuse a step that is outside offld's job, and do not hand it on to the tool that offld displaced
    #[arg(long)]
    strict: bool,
    /// The build command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Becomes the command, so its signals and exit status need no relaying. Returns only if that fails.
pub(super) fn run(arguments: &Arguments) -> Result<()> {
    let folder = make_shims()?;
    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]);
    // Compilers look in COMPILER_PATH before their own folder. PATH is for scripts that run the tools themselves.
    command.env("COMPILER_PATH", with_folder_first(&folder, variable("COMPILER_PATH")));
    let search_path = variable("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    command.env("PATH", with_folder_first(&folder, Some(search_path)));
    command.env("CCC_OVERRIDE_OPTIONS", without_linker_of_rustc());
    if arguments.strict {
        command.env(STRICT, "1");
    }
    Err(cannot("run", &arguments.command[0], &command.exec()))
}

/// Edits for clang's command line. Ours replaces the `-B` that leads to rustc's lld by an option that comes with it.
fn without_linker_of_rustc() -> OsString {
    // With `#` first, clang does not report its edits.
    let mut edits = variable("CCC_OVERRIDE_OPTIONS").unwrap_or_else(|| "#".into());
    edits.push(format!(" s/^-B.*rustlib.*{RUSTC_FOLDER}$/-fuse-ld=lld/"));
    edits
}

/// An empty variable counts as none.
fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn with_folder_first(folder: &Path, search_path: Option<OsString>) -> OsString {
    let mut joined = OsString::from(folder);
    if let Some(rest) = search_path {
        joined.push(":");
        joined.push(rest);
    }
    joined
}

/// The folder outlives the command and is the same each time, because CMake and libtool record the linker's path.
fn make_shims() -> Result<PathBuf> {
    let executable = shims::own_path()?;
    let leaf = format!("shims-{}", &blake3::hash(executable.as_os_str().as_bytes()).to_hex()[..16]);
    let names = [shims::NAMES, OTHER_LINKERS].concat();
    if let Some(cache) = user_cache_folder() {
        let folder = cache.join("offld").join(&leaf);
        if fits_search_path(&folder) && shims::make(&folder, &names, &executable).is_ok() {
            return Ok(folder);
        }
    }
    // Build farms give their users no home.
    let folder = private_temporary_folder()?.join(leaf);
    shims::make(&folder, &names, &executable)?;
    Ok(folder)
}

fn user_cache_folder() -> Option<PathBuf> {
    if let Some(cache) = variable("XDG_CACHE_HOME").map(PathBuf::from)
        && cache.is_absolute()
    {
        return Some(cache);
    }
    let home = PathBuf::from(variable("HOME")?);
    if home.is_absolute() && home.is_dir() { Some(home.join(".cache")) } else { None }
}

fn fits_search_path(folder: &Path) -> bool {
    !folder.as_os_str().as_bytes().contains(&b':')
}

/// Its name can be guessed, so one that somebody else made must not be trusted to hold programs.
fn private_temporary_folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = env::temp_dir().join(format!("offld-{user}"));
    let folder = path::absolute(&folder).unwrap_or(folder);
    let _ = fs::DirBuilder::new().mode(0o700).create(&folder);
    let is_private = |found: fs::Metadata| found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    if fits_search_path(&folder) && fs::symlink_metadata(&folder).is_ok_and(is_private) {
        return Ok(folder);
    }
    let advice = "set XDG_CACHE_HOME to a folder of your own with no colon in its path";
    Err(Diagnostics::error(format!("cannot keep the shims in {}; {advice}", folder.display())))
}
