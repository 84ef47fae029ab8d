//! What the command line asks the loader for.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::base::elf::Name;
use crate::base::input::InputFlags;

/// One item of the command line that names input.
#[derive(Clone, Debug)]
pub struct Request {
    /// What to read.
    pub source: Source,
    /// The flags in force at this place.
    pub flags: InputFlags,
    /// `-Bstatic` is in force.
    pub static_only: bool,
}

/// The ways to name input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Source {
    /// A file of any kind; one that is not binary is a linker script.
    File(PathBuf),
    /// What follows `-l`.
    Library(OsString),
    /// `-T`.
    Script(PathBuf),
    /// `--default-script`: read only if there is no `-T`.
    DefaultScript(PathBuf),
    /// A file after `--format=binary`.
    Binary(PathBuf),
    /// What follows `--defsym=`.
    Assignment(Name),
}

/// Where files are looked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Search {
    /// `-L`.
    pub directories: Vec<PathBuf>,
    /// Where libraries are looked for after all other directories.
    pub default_directories: Vec<PathBuf>,
    /// `-rpath-link` and its kin: where the libraries that other libraries name are looked for first.
    pub dependency_directories: Vec<PathBuf>,
    /// `--sysroot`.
    pub sysroot: Option<PathBuf>,
    /// `--chroot`: put before every absolute path.
    pub chroot: Option<PathBuf>,
    /// `--remap-inputs`: a glob and the file to read instead.
    pub remap: Vec<(Name, PathBuf)>,
    /// `-nostdlib`: scripts add no directories.
    pub fixed_directories: bool,
    /// `--no-dependent-libraries`.
    pub no_dependent_libraries: bool,
}
