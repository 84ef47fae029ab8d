//! A new file that stands for an old one: it gets the old one's owner, mode, times and attributes, and all its names.

use std::ffi::{CStr, CString, OsString};
use std::fs::{self, File, FileTimes, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{OFlags, link, rename, unlink};
use rustix::io::Errno;
use tempfile::TempPath;
use xattr::FileExt;

use super::naming::{FileMode, UnnamedFile, spell, temporary_beside};
use super::paths::folder_of;
use super::shield;

const SET_ID_BITS: u32 = 0o6000;

/// The file or folder that another stands for.
#[derive(Clone, Copy)]
pub(crate) struct Original<'o> {
    pub path: &'o Path,
    /// From before it was read, which can change its time of access.
    pub metadata: &'o Metadata,
    /// Whether it will be gone. An owner or attribute that cannot be passed on is then an error; a copy does without.
    pub is_replaced: bool,
}

impl Original<'_> {
    /// Gives its owner, extended attributes, mode and times to `heir`.
    pub fn pass_on(&self, heir: &File) -> io::Result<()> {
        let mut mode = self.metadata.mode();
        // The owner comes first, since changing it clears the set-id bits and the capabilities.
        if let Err(error) = fchown(heir, Some(self.metadata.uid()), Some(self.metadata.gid())) {
            if self.is_replaced {
                return Err(io::Error::new(error.kind(), format!("it would lose its owner: {error}")));
            }
            mode &= !SET_ID_BITS;
        }
        if let Err(error) = self.pass_on_attributes(heir)
            && self.is_replaced
        {
            return Err(io::Error::new(error.kind(), format!("it would lose its extended attributes: {error}")));
        }
        heir.set_permissions(Permissions::from_mode(mode))?;
        heir.set_times(self.times()?)
    }

    pub fn times(&self) -> io::Result<FileTimes> {
        Ok(FileTimes::new().set_accessed(self.metadata.accessed()?).set_modified(self.metadata.modified()?))
    }

    fn pass_on_attributes(&self, heir: &File) -> io::Result<()> {
        let names: Vec<OsString> = match xattr::list(self.path) {
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
            names => names?.collect(),
        };
        // A new file inherits an access list from its folder, which the old one need not have.
        const ACCESS_LIST: &str = "system.posix_acl_access";
        if heir.list_xattr()?.any(|name| name == ACCESS_LIST) {
            heir.remove_xattr(ACCESS_LIST)?;
        }
        for name in names {
            if let Some(value) = xattr::get(self.path, &name)?
                && heir.get_xattr(&name)?.as_ref() != Some(&value)
            {
                heir.set_xattr(&name, &value)?;
            }
        }
        Ok(())
    }

    /// Fails if `path` no longer leads to the file as it was.
    pub fn check_unchanged(&self, path: &Path) -> io::Result<()> {
        let state = |it: &Metadata| (it.dev(), it.ino(), it.len(), it.mtime(), it.mtime_nsec());
        if state(&fs::symlink_metadata(path)?) != state(self.metadata) {
            return Err(io::Error::other("another program has changed it meanwhile"));
        }
        Ok(())
    }
}

/// A file that is being written. Dropping it leaves no trace.
pub(crate) struct ReplacementFile {
    file: File,
    /// Only on a file system that has no unnamed files.
    temporary_name: Option<TempPath>,
}

/// One of the paths that the file is to have.
struct Name {
    temporary: CString,
    lasting: CString,
}

impl ReplacementFile {
    /// An empty file on the file system of `path`, which only its owner can read so far.
    pub fn beside(path: &Path) -> io::Result<Self> {
        let folder = folder_of(path);
        match rustix::fs::open(folder, OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, 0o600.into()) {
            Err(Errno::OPNOTSUPP | Errno::ISDIR | Errno::INVAL) => {
                let (file, name) = tempfile::Builder::new().prefix(".offld").tempfile_in(folder)?.into_parts();
                Ok(Self { file, temporary_name: Some(name) })
            }
            result => Ok(Self { file: result?.into(), temporary_name: None }),
        }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Makes it what each of `paths` leads to. A kill of this process cannot come between two of them.
    pub fn commit(self, original: &Original<'_>, paths: &[PathBuf]) -> io::Result<()> {
        original.pass_on(&self.file)?;
        if original.is_replaced {
            // Or a crash could leave the name to an empty file. Some file systems also report a full disk only now.
            self.file.sync_all()?;
            for path in paths {
                original.check_unchanged(path)?;
            }
        }
        let mut names = Vec::new();
        for path in paths {
            names.push(Name { temporary: temporary_beside(path)?, lasting: spell(path)? });
        }
        let unnamed = UnnamedFile::new(&self.file, FileMode::Data)?;
        let own_name = self.temporary_name.as_deref().map(spell).transpose()?;
        let link_as = |name: &CStr| match &own_name {
            Some(own_name) => link(own_name, name),
            None => unnamed.link_as(name),
        };
        let clean_up = |_: &io::Error| {
            for name in &names {
                let _ = unlink(&name.temporary);
            }
        };
        let switch = |_| {
            // Only these can fail for lack of space, so all of them come first.
            for name in &names {
                link_as(&name.temporary)?;
            }
            for name in &names {
                rename(&name.temporary, &name.lasting)?;
            }
            Ok(())
        };
        shield::run(|caller| switch(caller).inspect_err(clean_up)).inspect_err(clean_up)
    }
}
