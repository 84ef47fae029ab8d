//! A file that has no name while it is being written.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::mem;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use offld_linker::{Result, Sink};
use rustix::fs::{MemfdFlags, OFlags};
use rustix::io::Errno;

use super::in_place;
use super::naming::{self, FileMode};
use super::paths::{folder_of, is_descriptor};
use super::reuse::{self, PartialName};
use crate::support::errors::cannot;

/// A file that is being written. Dropping it leaves no trace.
pub(crate) struct OutputFile {
    path: PathBuf,
    mode: FileMode,
    file: File,
    destination: Destination,
}

enum Destination {
    /// The file gets the path as its name.
    Path,
    /// The old output, which gets its name back.
    Reused(PartialName),
    /// A mount point in a folder that cannot be written. It gets a copy at the end.
    MountPoint,
    /// A pipe or a device, which gets a copy at the end, as it cannot be written out of order.
    Stream(File),
    /// The file is `/dev/null`.
    Nowhere,
}

impl OutputFile {
    /// `-` is standard output.
    pub fn create(path: &Path, mode: FileMode) -> Result<Self> {
        Self::open(path, mode).map_err(|error| cannot("open output file", path, &error))
    }

    /// Like `create`, but gives up the old output for its pages, unless that is one of `inputs` or is in use.
    pub fn reuse_or_create(path: &Path, mode: FileMode, inputs: &[PathBuf]) -> Result<Self> {
        let is_stream = path == Path::new("-") || is_descriptor(path);
        match if is_stream { None } else { reuse::take(path, mode, inputs) } {
            Some((file, name)) => {
                Ok(Self { path: path.to_owned(), mode, file, destination: Destination::Reused(name) })
            }
            None => Self::create(path, mode),
        }
    }

    /// Drop it before `commit`: a program cannot start while it is open for writing.
    pub fn sink(&self) -> Result<Sink> {
        if let Destination::Nowhere = self.destination {
            return Ok(Sink::nowhere());
        }
        self.file.try_clone().map(Sink::file).map_err(|error| cannot("open output file", &self.path, &error))
    }

    /// Closes the file and gives it its name.
    pub fn commit(self) -> Result<()> {
        let path = self.path.clone();
        self.finish().map_err(|error| cannot("write output file", &path, &error))
    }

    /// Holds on to the old file until the process ends, so that `commit` does not wait while its pages are freed.
    pub fn put_off_deletion(&self) {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        mem::forget(rustix::fs::open(&self.path, flags, rustix::fs::Mode::empty()));
    }

    /// Like `create`, for a caller that words the error itself.
    pub fn open(path: &Path, mode: FileMode) -> io::Result<Self> {
        let (file, destination) = match open_stream(path)? {
            None => match create_unnamed(folder_of(path), mode) {
                Err(_) if in_place::is_mount_point(path) => (create_elsewhere()?, Destination::MountPoint),
                file => (file?, Destination::Path),
            },
            Some(stream) if is_null(&stream) => (stream, Destination::Nowhere),
            Some(stream) => (create_elsewhere()?, Destination::Stream(stream)),
        };
        Ok(Self { path: path.to_owned(), mode, file, destination })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Like `commit`, for a caller that words the error itself.
    pub fn finish(self) -> io::Result<()> {
        match self.destination {
            Destination::Path => naming::publish(&self.file, &self.path, self.mode),
            Destination::Reused(name) => name.publish(&self.path),
            Destination::MountPoint => in_place::copy(&self.file, &self.path, self.mode == FileMode::Program),
            Destination::Stream(mut stream) => {
                let mut file = self.file;
                file.rewind()?;
                io::copy(&mut file, &mut stream)?;
                Ok(())
            }
            Destination::Nowhere => Ok(()),
        }
    }
}

/// Opens `path` if it is something that must be written to and not replaced.
fn open_stream(path: &Path) -> io::Result<Option<File>> {
    if path == Path::new("-") || path == Path::new("/dev/stdout") {
        return Ok(Some(io::stdout().as_fd().try_clone_to_owned()?.into()));
    }

    match fs::metadata(path) {
        Ok(metadata) if is_descriptor(path) || !metadata.is_file() => File::create(path).map(Some),
        Err(error) if error.kind() == io::ErrorKind::InvalidFilename => Err(error),
        _ => Ok(None),
    }
}

/// `/dev/null` is the character device 1:3, whatever path leads to it.
fn is_null(stream: &File) -> bool {
    stream.metadata().is_ok_and(|it| it.file_type().is_char_device() && it.rdev() == rustix::fs::makedev(1, 3))
}

/// Where the file system has no `O_TMPFILE`, this is a file that is deleted at once, and it is copied at the end.
fn create_unnamed(folder: &Path, mode: FileMode) -> io::Result<File> {
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    match rustix::fs::open(folder, flags, mode.into()) {
        Err(Errno::OPNOTSUPP | Errno::ISDIR | Errno::INVAL) => tempfile::tempfile_in(folder),
        result => Ok(result?.into()),
    }
}

/// A file that will only be copied.
fn create_elsewhere() -> io::Result<File> {
    let in_memory = |_| rustix::fs::memfd_create("output", MemfdFlags::CLOEXEC).map(File::from);
    Ok(tempfile::tempfile().or_else(in_memory)?)
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_file_that_cannot_be_linked_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        fs::write(&path, "old").unwrap();
        let file = tempfile::NamedTempFile::new_in(&folder).unwrap().into_file();
        let output = OutputFile { path: path.clone(), mode: FileMode::Program, file, destination: Destination::Path };
        output.file().write_all(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        output.commit().unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o700, 0o700);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
