//! `--update-in-place`: writes over the old output, whose pages and blocks need then be neither freed nor allocated.
//!
//! The file goes by another name meanwhile, so that a build never takes a torn one for finished.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::naming::FileMode;

/// The name of an old output that is being written over. Dropping it removes the file.
pub(super) struct PartialName(PathBuf);

/// `None` if there is no old output, or if a change to it would show elsewhere. It is then replaced as usual.
pub(super) fn take(path: &Path, mode: FileMode, inputs: &[PathBuf]) -> Option<(File, PartialName)> {
    let partial = PathBuf::from(OsString::from_iter([path.as_os_str(), ".partial~".as_ref()]));
    // What a killed link has left.
    let _ = fs::remove_file(&partial);
    let old = path.symlink_metadata().ok()?;
    let is_same_file = |other: Metadata| (other.dev(), other.ino()) == (old.dev(), old.ino());
    let is_input = || inputs.iter().any(|input| input.metadata().is_ok_and(is_same_file));
    let is_program = old.mode() & 0o100 != 0;
    if !old.is_file() || old.nlink() != 1 || is_program != (mode == FileMode::Program) || is_input() {
        return None;
    }
    // This fails for a program that is running.
    let file = File::options().read(true).write(true).custom_flags(libc::O_NOFOLLOW).open(path).ok()?;
    fs::rename(path, &partial).ok()?;
    Some((file, PartialName(partial)))
}

impl PartialName {
    pub fn publish(self, path: &Path) -> io::Result<()> {
        fs::rename(&self.0, path)
    }
}

impl Drop for PartialName {
    fn drop(&mut self) {
        // After `publish` there is nothing to remove.
        let _ = fs::remove_file(&self.0);
    }
}
