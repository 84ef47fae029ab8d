//! Lists the files under the paths that were named, each once, with all of its hard links.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use offld_linker::Result;
use walkdir::WalkDir;

use crate::support::errors::cannot;

/// All under some paths, in the order of those and then of names. Symbolic links in folders are not followed.
#[derive(Default)]
pub(crate) struct Tree {
    pub files: Vec<TreeFile>,
    /// Each comes before those inside it.
    pub folders: Vec<TreeEntry>,
    pub symbolic_links: Vec<TreeEntry>,
    /// Pipes, sockets and devices.
    pub special_files: Vec<TreeEntry>,
}

pub(crate) struct TreeEntry {
    pub path: TreePath,
    pub metadata: Metadata,
}

/// A regular file.
pub(crate) struct TreeFile {
    /// Its hard links in the tree; at least one.
    pub paths: Vec<TreePath>,
    pub metadata: Metadata,
    /// Whether it was named itself, and not just found in a folder.
    pub is_named: bool,
}

pub(crate) struct TreePath {
    /// Starting with the path that was named, for messages.
    pub shown: PathBuf,
    /// Absolute, and with no symbolic link before its last part.
    pub real: PathBuf,
    /// From the path that was named. It is empty for that path itself.
    pub relative: PathBuf,
}

impl TreePath {
    /// Its place in a copy of the tree.
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.relative.as_os_str().is_empty() { root.to_owned() } else { root.join(&self.relative) }
    }
}

impl TreeFile {
    pub fn path(&self) -> &TreePath {
        &self.paths[0]
    }
}

impl Tree {
    pub fn walk(roots: &[PathBuf]) -> Result<Self> {
        let mut tree = Self::default();
        let mut listed = HashSet::new();
        let mut indexes_by_inode = HashMap::new();
        for root in roots {
            let real_root = fs::canonicalize(root).map_err(|error| cannot("open", root, &error))?;
            for entry in WalkDir::new(&real_root).sort_by_file_name() {
                let entry = entry.map_err(|error| unreadable(root, error))?;
                let metadata = entry.metadata().map_err(|error| unreadable(root, error))?;
                let is_named = entry.depth() == 0;
                let real = entry.into_path();
                if !listed.insert(real.clone()) {
                    continue;
                }
                let relative = real.strip_prefix(&real_root).unwrap_or(&real).to_owned();
                let shown = if is_named { root.clone() } else { root.join(&relative) };
                let path = TreePath { shown, real, relative };
                if metadata.is_file() {
                    let index = *indexes_by_inode.entry((metadata.dev(), metadata.ino())).or_insert(tree.files.len());
                    if index == tree.files.len() {
                        tree.files.push(TreeFile { paths: Vec::new(), metadata, is_named: false });
                    }
                    tree.files[index].paths.push(path);
                    tree.files[index].is_named |= is_named;
                } else if metadata.is_dir() {
                    tree.folders.push(TreeEntry { path, metadata });
                } else if metadata.is_symlink() {
                    tree.symbolic_links.push(TreeEntry { path, metadata });
                } else if is_named {
                    return Err(cannot("open", root, &std::io::Error::other("it is neither a file nor a folder")));
                } else {
                    tree.special_files.push(TreeEntry { path, metadata });
                }
            }
        }
        Ok(tree)
    }
}

fn unreadable(root: &Path, error: walkdir::Error) -> offld_linker::Diagnostics {
    let path = error.path().unwrap_or(root).to_owned();
    let cause = error.into_io_error().unwrap_or_else(|| std::io::Error::other("it leads in a circle"));
    cannot("read", path, &cause)
}
