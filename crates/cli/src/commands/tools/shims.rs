//! `offld shims`: links to this executable under the names of the programs that it replaces.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use offld_linker::{Diagnostics, Result};

use crate::support::errors::cannot;

pub(super) const NAMES: &[&str] = &["ld", "ld.lld", "ld.offld", "lld", "clang-offload-bundler", "clang-linker-wrapper"];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder to make them in, for a compiler's -B or COMPILER_PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(super) fn run(arguments: &Arguments) -> Result<()> {
    make(&arguments.folder, NAMES, &own_path()?)
}

pub(super) fn own_path() -> Result<PathBuf> {
    env::current_exe().map_err(|error| Diagnostics::io("cannot find offld's own path", &error))
}

/// Makes `folder` and the links in it. Several processes may do so at once.
pub(super) fn make(folder: &Path, names: &[&str], executable: &Path) -> Result<()> {
    let failure = |path: &Path, error| cannot("make", path, &error);
    let paths = names.iter().map(|name| folder.join(name));
    let missing: Vec<PathBuf> = paths.filter(|path| !fs::canonicalize(path).is_ok_and(|to| to == executable)).collect();
    if let Some(path) = missing.iter().find(|path| is_another_program(path, executable)) {
        let advice = "remove it, or choose a folder that is only for the shims";
        return Err(Diagnostics::error(format!("{} exists and is not a link to offld; {advice}", path.display())));
    }
    fs::create_dir_all(folder).map_err(|error| failure(folder, error))?;
    for path in &missing {
        replace_link(folder, path, executable).map_err(|error| failure(path, error))?;
    }
    Ok(())
}

/// A link that leads nowhere, or to another copy of offld, may be replaced. The system's `ld` may not.
fn is_another_program(path: &Path, executable: &Path) -> bool {
    let is_offld = |target: PathBuf| {
        target == executable || target.file_name().is_some_and(|name| name.to_string_lossy().contains("offld"))
    };
    path.exists() && !fs::read_link(path).is_ok_and(is_offld)
}

fn replace_link(folder: &Path, path: &Path, target: &Path) -> io::Result<()> {
    Ok(tempfile::Builder::new().make_in(folder, |name| symlink(target, name))?.persist(path)?)
}
