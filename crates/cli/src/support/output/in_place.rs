//! Copies a finished output into a file that cannot be replaced, because it is a mount point.

use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FallocateFlags, StatxAttributes, StatxFlags};
use rustix::io::Errno;

pub(super) fn is_mount_point(path: &Path) -> bool {
    let status = rustix::fs::statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
    status.is_ok_and(|status| status.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

pub(super) fn copy(mut finished: &File, path: &Path, is_program: bool) -> io::Result<()> {
    let mut target = File::options().write(true).open(path)?;
    let size = finished.metadata()?.len();
    // A full disk should show while the old contents are still whole. Not every file system can tell.
    if let Err(error @ (Errno::NOSPC | Errno::DQUOT)) =
        rustix::fs::fallocate(&target, FallocateFlags::KEEP_SIZE, 0, size)
    {
        return Err(error.into());
    }
    finished.rewind()?;
    io::copy(&mut finished, &mut target)?;
    target.set_len(size)?;
    if is_program {
        // Whoever may read it may run it. Only the file's owner can change that.
        let mode = target.metadata()?.permissions().mode();
        let _ = target.set_permissions(Permissions::from_mode(mode | (mode & 0o444) >> 2));
    }
    Ok(())
}
