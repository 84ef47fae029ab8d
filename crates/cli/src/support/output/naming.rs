//! Gives a finished file that has no name its path.
//!
//! A link cannot replace a name, so that takes a temporary one and a rename. Both happen behind a shield, which a kill
//! of the linker does not reach. If the shield itself is killed, the linker removes the temporary name.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, OFlags, linkat, rename, unlink};
use rustix::io::Errno;

use super::in_place;
use super::paths::folder_of;
use super::shield::{self, Caller};

/// A copy asks after this many bytes whether the linker is still there.
const COPY_STEP: u64 = 8 << 20;

/// A file's permissions, before the umask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileMode {
    Data = 0o666,
    Program = 0o777,
}

impl From<FileMode> for rustix::fs::Mode {
    fn from(mode: FileMode) -> Self {
        Self::from_raw_mode(mode as u32)
    }
}

pub(super) fn publish(file: &File, path: &Path, mode: FileMode) -> io::Result<()> {
    let unnamed = UnnamedFile::new(file, mode)?;
    let name = spell(path)?;
    if unnamed.link_as(&name).is_ok() {
        return Ok(());
    }
    let temporary = temporary_beside(path)?;
    let clean_up = |_: &io::Error| _ = unlink(&temporary);
    match shield::run(|caller| unnamed.replace(&name, &temporary, caller).inspect_err(clean_up)).inspect_err(clean_up) {
        // The path is a mount point.
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
            in_place::copy(file, path, mode == FileMode::Program)
        }
        result => result,
    }
}

pub(super) fn spell(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

pub(super) fn temporary_beside(path: &Path) -> io::Result<CString> {
    let random = RandomState::new().hash_one(());
    spell(&folder_of(path).join(format!(".offld{random:016x}")))
}

pub(super) struct UnnamedFile<'f> {
    file: &'f File,
    /// The file's path in `/proc`.
    alias: CString,
    mode: FileMode,
}

impl<'f> UnnamedFile<'f> {
    pub fn new(file: &'f File, mode: FileMode) -> io::Result<Self> {
        Ok(Self { file, alias: CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?, mode })
    }

    fn replace(&self, name: &CStr, temporary: &CStr, caller: Caller) -> io::Result<()> {
        if self.link_as(temporary).is_err() {
            self.copy_to(temporary, caller)?;
        }
        caller.check()?;
        Ok(rename(temporary, name)?)
    }

    /// The first way needs a privilege before Linux 6.10, and the second needs `/proc`.
    pub fn link_as(&self, name: &CStr) -> rustix::io::Result<()> {
        match linkat(self.file, c"", CWD, name, AtFlags::EMPTY_PATH) {
            Err(Errno::NOENT | Errno::PERM) => linkat(CWD, &self.alias, CWD, name, AtFlags::SYMLINK_FOLLOW),
            result => result,
        }
    }

    fn copy_to(&self, name: &CStr, caller: Caller) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut copy = File::from(rustix::fs::open(name, flags, self.mode.into())?);
        let mut source = self.file;
        source.rewind()?;
        while io::copy(&mut source.take(COPY_STEP), &mut copy)? > 0 {
            caller.check()?;
        }
        // Network file systems report a full disk only now.
        copy.sync_data()
    }
}
