//! Finds files by the rules of `-L`, `--sysroot`, `--chroot` and `--remap-inputs`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use hashbrown::HashMap;

use super::foreign::is_for_another_machine;
use super::request::Search;
use crate::base::diagnostics::{Diagnostics, Result};
use crate::base::glob::Glob;
use crate::base::parallel::lock;

pub(super) struct FileFinder<'s> {
    pub search: &'s Search,
    directories: Vec<PathBuf>,
    remap: Vec<(Glob, &'s Path)>,
    /// Whether a library for another machine is passed over, as by GNU ld.
    skips_foreign: bool,
    uses_defaults: bool,
    /// The results of searches in the present directories. Drivers name some libraries many times.
    found: Mutex<HashMap<Vec<OsString>, PathBuf>>,
}

impl<'s> FileFinder<'s> {
    pub fn new(search: &'s Search, skips_foreign: bool) -> Self {
        let remap = search.remap.iter().map(|(from, to)| (Glob::new(from), to.as_path())).collect();
        let mut finder = Self {
            search,
            directories: Vec::new(),
            remap,
            skips_foreign,
            uses_defaults: false,
            found: Mutex::default(),
        };
        finder.directories = search.directories.iter().map(|directory| finder.locate(directory)).collect();
        finder
    }

    /// The default directories come after those of scripts, so a search that runs ahead of the scripts must not use them.
    pub fn use_default_directories(&mut self) {
        self.uses_defaults = !self.search.fixed_directories;
    }

    /// A script's `SEARCH_DIR`.
    pub fn add_directory(&mut self, directory: &Path) {
        if !self.search.fixed_directories {
            self.directories.push(self.locate(directory));
            lock(&self.found).clear();
        }
    }

    /// Expands a leading `=` or `$SYSROOT`, and applies `--chroot`.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let bytes = path.as_os_str().as_bytes();
        if let Some(rest) = bytes.strip_prefix(b"=").or_else(|| bytes.strip_prefix(b"$SYSROOT")) {
            return under(self.search.sysroot.as_deref().unwrap_or(Path::new("")), rest);
        }
        match &self.search.chroot {
            Some(root) if path.is_absolute() => under(root, bytes),
            _ => path.to_owned(),
        }
    }

    pub fn remap<'p>(&'p self, path: &'p Path) -> &'p Path {
        let found = self.remap.iter().find(|(from, _)| from.matches(path.as_os_str().as_bytes()));
        found.map_or(path, |(_, to)| to)
    }

    /// `-lNAME` or `-l:FILE`.
    pub fn library(&self, name: &OsStr, static_only: bool) -> Result<PathBuf> {
        let file = |suffix: &str| OsString::from_iter([OsStr::new("lib"), name, OsStr::new(suffix)]);
        let candidates = match name.as_bytes().strip_prefix(b":") {
            Some(exact) => vec![OsStr::from_bytes(exact).to_owned()],
            None if static_only => vec![file(".a")],
            None => vec![file(".so"), file(".a")],
        };
        self.in_directories(&candidates)
            .ok_or_else(|| Diagnostics::error(format!("unable to find library -l{}", name.display())))
    }

    /// `-T` or `INCLUDE`.
    pub fn script(&self, path: &Path) -> Result<PathBuf> {
        let direct = self.locate(path);
        if direct.exists() {
            return Ok(direct);
        }
        self.in_directories(&[path.into()])
            .ok_or_else(|| Diagnostics::error(format!("cannot find linker script {}", path.display())))
    }

    pub fn dependent_library(&self, name: &OsStr, static_only: bool) -> Option<PathBuf> {
        let as_library = self.library(name, static_only).ok();
        as_library.or_else(|| self.in_directories(&[name.into()])).or_else(|| existing(name.into()))
    }

    /// A file that `INPUT` or `GROUP` names in `script`, and whether it was found by searching.
    pub fn script_input(
        &self,
        name: &[u8],
        script: &Path,
        location: &str,
        static_only: bool,
    ) -> Result<(PathBuf, bool)> {
        let path = Path::new(OsStr::from_bytes(name));
        if let Some(library) = name.strip_prefix(b"-l") {
            return Ok((self.library(OsStr::from_bytes(library), static_only)?, true));
        }
        if let Some(sysroot) = &self.search.sysroot
            && path.is_absolute()
            && holds(sysroot, script)
        {
            return Ok((under(sysroot, name), false));
        }
        if path.is_absolute() || name.starts_with(b"=") || name.starts_with(b"$SYSROOT") {
            return Ok((self.locate(path), false));
        }
        if let Some(nearby) = existing(script.with_file_name(path)).or_else(|| existing(path.to_owned())) {
            return Ok((nearby, false));
        }
        match self.in_directories(&[path.into()]) {
            Some(searched) => Ok((searched, true)),
            None => Err(Diagnostics::error(format!("{location}: unable to find {}", path.display()))),
        }
    }

    pub fn all_directories(&self) -> impl Iterator<Item = PathBuf> {
        let defaults = if self.uses_defaults { &self.search.default_directories[..] } else { &[] };
        self.directories.iter().cloned().chain(defaults.iter().map(|directory| self.locate(directory)))
    }

    /// If all are for other machines, the first of those is given, so that the error names it.
    fn in_directories(&self, names: &[OsString]) -> Option<PathBuf> {
        if let Some(path) = lock(&self.found).get(names) {
            return Some(path.clone());
        }
        let mut foreign = None;
        for directory in self.all_directories() {
            for path in names.iter().filter_map(|name| existing(directory.join(name))) {
                if !self.skips_foreign || !is_for_another_machine(&path) {
                    lock(&self.found).insert(names.to_vec(), path.clone());
                    return Some(path);
                }
                foreign.get_or_insert(path);
            }
        }
        foreign
    }
}

fn existing(path: PathBuf) -> Option<PathBuf> {
    if path.metadata().ok()?.is_dir() { None } else { Some(path) }
}

fn under(root: &Path, path: &[u8]) -> PathBuf {
    let path = Path::new(OsStr::from_bytes(path));
    if root.as_os_str().is_empty() { path.to_owned() } else { root.join(path.strip_prefix("/").unwrap_or(path)) }
}

/// Whether `file` is somewhere below the directory `root`.
fn holds(root: &Path, file: &Path) -> bool {
    let Ok(root) = root.metadata() else { return false };
    file.ancestors().skip(1).any(|directory| {
        let directory = if directory.as_os_str().is_empty() { Path::new(".") } else { directory };
        directory.metadata().is_ok_and(|metadata| metadata.dev() == root.dev() && metadata.ino() == root.ino())
    })
}
