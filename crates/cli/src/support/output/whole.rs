//! Writes files whose contents are at hand: side files, cache entries and extracted images.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use offld_linker::Result;

use super::file::OutputFile;
use super::naming::FileMode;
use super::paths::{folder_of, is_descriptor};
use crate::support::errors::cannot;

/// Writes a file that the user named, other than a link's output.
pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    overwrite(path, bytes).map_err(|error| cannot("write", path, &error))
}

/// Like [`replace`], but as a plain write would, it follows symbolic links and needs no right to the folder.
pub(crate) fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = follow_links(path);
    match replace(&target, &[bytes]) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && target.is_file() => fs::write(target, bytes),
        result => result,
    }
}

/// Unlike `canonicalize`, this also works if the last link leads to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    // The kernel gives up after as many.
    const MOST_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 1..MOST_LINKS {
        if is_descriptor(&path) {
            break;
        }
        let Ok(target) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(target);
    }
    path
}

/// Replaces the entry at `path` in one step.
pub(crate) fn replace(path: &Path, pieces: &[&[u8]]) -> io::Result<()> {
    let output = OutputFile::open(path, FileMode::Data)?;
    for piece in pieces {
        output.file().write_all(piece)?;
    }
    output.finish()
}

/// Writes a file, and before that its directory if there is none.
pub(crate) fn write_into_directory(path: &Path, bytes: &[u8]) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory).map_err(|error| cannot("create", directory, &error))?;
    replace(path, &[bytes]).map_err(|error| cannot("write", path, &error))
}

/// Text from a bundle, made safe as a part of a file name: it can neither leave a directory nor hide a file.
pub(crate) fn file_name_part(text: &str) -> String {
    let safe =
        |character: char| if character.is_ascii_alphanumeric() || "+-".contains(character) { character } else { '_' };
    text.chars().take(128).map(safe).collect()
}
