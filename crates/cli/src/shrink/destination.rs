//! Where the results go: over the old files, into a copy of the tree, or nowhere.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use offld_linker::{Diagnostics, Result};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use super::tree::{Tree, TreeEntry, TreeFile};
use crate::support::errors::cannot;
use crate::support::output::{Original, ReplacementFile};

pub(crate) enum Destination {
    InPlace,
    /// A file or a folder, to match the one path that was named.
    Copy(PathBuf),
    /// A dry run, which shows what `InPlace` would do.
    Nowhere,
}

impl Destination {
    /// Refuses an output that is of another kind than the input, or would be written over it.
    pub(super) fn check(&self, tree: &Tree) -> Result<()> {
        let Self::Copy(output) = self else { return Ok(()) };
        let refuse = |why: &str| Err(Diagnostics::error(format!("cannot write to {}: {why}", output.display())));
        let existing = fs::metadata(output).ok();
        let Some(root) = tree.folders.first() else {
            return if existing.is_some_and(|it| !it.is_file()) { refuse("it is not a regular file") } else { Ok(()) };
        };
        if existing.is_some_and(|it| !it.is_dir()) {
            return refuse("it is not a folder");
        }
        let real_output = real_path(output).map_err(|error| cannot("write to", output, &error))?;
        if real_output.starts_with(&root.path.real) || root.path.real.starts_with(&real_output) {
            return refuse("it overlaps the input; name another folder, or use --in-place");
        }
        Ok(())
    }

    /// Makes the folders of a copy.
    pub(super) fn prepare(&self, tree: &Tree) -> Result<()> {
        let Self::Copy(output) = self else { return Ok(()) };
        for folder in &tree.folders {
            let path = folder.path.under(output);
            make_folder(&path, path == *output).map_err(|error| cannot("create", &path, &error))?;
        }
        Ok(())
    }

    /// A folder with room for the new form of `file`, and for the members of a wheel.
    pub(super) fn scratch_folder(&self, file: &TreeFile, temporary_folder: &Path) -> PathBuf {
        let paths = self.paths_of(file);
        match paths.first().and_then(|path| path.parent()) {
            Some(folder) => Path::new(".").join(folder),
            None => temporary_folder.to_owned(),
        }
    }

    /// The paths that the new form of a file gets.
    pub(super) fn paths_of(&self, file: &TreeFile) -> Vec<PathBuf> {
        match self {
            Self::InPlace => file.paths.iter().map(|path| path.real.clone()).collect(),
            Self::Copy(output) => file.paths.iter().map(|path| path.under(output)).collect(),
            Self::Nowhere => Vec::new(),
        }
    }

    /// An empty file for the new form of `file`. `None` in a dry run.
    pub(super) fn create(&self, file: &TreeFile) -> Result<Option<ReplacementFile>> {
        let Some(path) = self.paths_of(file).into_iter().next() else { return Ok(None) };
        ReplacementFile::beside(&path).map(Some).map_err(|error| cannot("write", &path, &error))
    }

    pub(super) fn commit(&self, file: &TreeFile, new: ReplacementFile) -> Result<()> {
        let paths = self.paths_of(file);
        let real = &file.path().real;
        // `-o` may name the input itself.
        let is_replaced =
            paths.iter().any(|path| real_path(path).is_ok_and(|path| path == *real) && !path.is_symlink());
        let original = Original { path: real, metadata: &file.metadata, is_replaced };
        new.commit(&original, &paths).map_err(|error| cannot("write", &paths[0], &error))
    }

    /// Deals with a file that stays as it is.
    pub(super) fn keep(&self, file: &TreeFile) -> Result<()> {
        if !matches!(self, Self::Copy(_)) {
            return Ok(());
        }
        let Some(new) = self.create(file)? else { return Ok(()) };
        let copy = || io::copy(&mut File::open(&file.path().real)?, &mut new.file());
        copy().map_err(|error| cannot("copy", &file.path().shown, &error))?;
        self.commit(file, new)
    }

    /// Removes a file for other targets. The symbolic links to it go first, since a later run could not tell them.
    pub(super) fn remove(&self, file: &TreeFile, links: &[&TreeEntry]) -> Result<()> {
        if !matches!(self, Self::InPlace) {
            return Ok(());
        }
        let original = Original { path: &file.path().real, metadata: &file.metadata, is_replaced: true };
        for path in &file.paths {
            original.check_unchanged(&path.real).map_err(|error| cannot("remove", &path.shown, &error))?;
        }
        for path in links.iter().map(|link| &link.path).chain(&file.paths) {
            fs::remove_file(&path.real).map_err(|error| cannot("remove", &path.shown, &error))?;
        }
        Ok(())
    }

    /// Makes the symbolic `links` of a copy, and gives each folder back what the changes in it have altered.
    pub(super) fn finish(&self, tree: &Tree, links: &[&TreeEntry]) -> Result<()> {
        let output = match self {
            Self::Nowhere => return Ok(()),
            Self::InPlace => {
                // Only its owner can set a folder's times, and nothing depends on them.
                tree.folders.iter().for_each(|folder| _ = restore_times(folder));
                return Ok(());
            }
            Self::Copy(output) => output,
        };
        for link in links {
            let path = link.path.under(output);
            copy_link(link, &path).map_err(|error| cannot("create", &path, &error))?;
        }
        for folder in tree.folders.iter().rev() {
            let path = folder.path.under(output);
            let original = Original { path: &folder.path.real, metadata: &folder.metadata, is_replaced: false };
            File::open(&path)
                .and_then(|copy| original.pass_on(&copy))
                .map_err(|error| cannot("write", &path, &error))?;
        }
        Ok(())
    }
}

/// Like `canonicalize`, for a path whose last part need not exist.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent(), path.file_name()) {
        (Err(_), Some(parent), Some(name)) => Ok(real_path(&Path::new(".").join(parent))?.join(name)),
        (result, ..) => result,
    }
}

/// Below the root, a symbolic link is not taken for a folder: it could lead back into the input.
fn make_folder(path: &Path, is_root: bool) -> io::Result<()> {
    if !is_root && path.is_symlink() {
        return Err(io::Error::other("a symbolic link is in its place"));
    }
    fs::create_dir_all(path)?;
    // An earlier run may have made it read-only.
    let mode = fs::metadata(path)?.mode();
    if mode & 0o700 != 0o700 {
        fs::set_permissions(path, Permissions::from_mode(mode | 0o700))?;
    }
    Ok(())
}

fn restore_times(folder: &TreeEntry) -> io::Result<()> {
    let original = Original { path: &folder.path.real, metadata: &folder.metadata, is_replaced: false };
    if fs::metadata(original.path)?.modified()? == folder.metadata.modified()? {
        return Ok(());
    }
    File::open(original.path)?.set_times(original.times()?)
}

fn copy_link(link: &TreeEntry, path: &Path) -> io::Result<()> {
    let target = fs::read_link(&link.path.real)?;
    match symlink(&target, path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            fs::remove_file(path)?;
            symlink(&target, path)?;
        }
        result => result?,
    }
    let metadata = &link.metadata;
    // As with a file, a copy does without an owner that it cannot be given.
    let _ = lchown(path, Some(metadata.uid()), Some(metadata.gid()));
    let times = Timestamps {
        last_access: Timespec { tv_sec: metadata.atime(), tv_nsec: metadata.atime_nsec() },
        last_modification: Timespec { tv_sec: metadata.mtime(), tv_nsec: metadata.mtime_nsec() },
    };
    Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
