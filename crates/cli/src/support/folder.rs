//! Lists folders.

use std::fs;
use std::path::{Path, PathBuf};

/// The entries of a folder whose names pass a test, sorted. A folder that cannot be read has none.
pub(crate) fn entries(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let Ok(listing) = fs::read_dir(folder) else { return Vec::new() };
    let mut paths = Vec::new();
    for entry in listing.flatten() {
        if entry.file_name().to_str().is_some_and(&is_wanted) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    paths
}
