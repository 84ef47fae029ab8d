//! One file of a link: a name, borrowed bytes, and the flags of its place on the command line.

use std::borrow::Cow;
use std::fmt;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

/// An object, archive, archive member, shared library or bitcode file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input<'a> {
    /// What errors call it.
    pub name: InputName<'a>,
    /// Its contents.
    pub bytes: &'a [u8],
    /// How it takes part.
    pub flags: InputFlags,
    /// Where on disk `bytes` came from, so that a payload can be copied by the kernel.
    pub(crate) origin: Option<FileOrigin<'a>>,
}

/// A path, and for an archive member its name. Displays as `path` or `path(member)`.
#[derive(Clone, Debug)]
pub struct InputName<'a> {
    /// The file or archive.
    pub path: Arc<Path>,
    /// The member of the archive.
    pub member: Option<Cow<'a, [u8]>>,
}

/// The options that depend on a file's place on the command line.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct InputFlags {
    /// Loaded only to define a symbol, as archive members and files after `--start-lib` are.
    pub lazy: bool,
    /// `--whole-archive`.
    pub whole_archive: bool,
    /// `--as-needed`.
    pub as_needed: bool,
    /// Found by `-l`, so a library without a soname is recorded by its file name and not its path.
    pub searched: bool,
    /// `--just-symbols`.
    pub just_symbols: bool,
    /// A code generator made it during this link, so its sections of code hold only instructions.
    pub generated: bool,
    /// `--copy-dt-needed-entries`.
    pub copy_needed: bool,
    /// A shared library that only another one names. It defines nothing for the link, and only makes it export.
    pub(crate) indirect: bool,
    /// For a member of an archive that is named again: the last `group` that this mention of it stands for.
    pub(crate) last_group: u32,
    /// For `--warn-backrefs`: rises along the command line, and is equal within one `--start-group`.
    pub group: u32,
}

/// A place in a file on disk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FileOrigin<'a> {
    path: &'a Path,
    /// The device and inode that the path led to.
    pub identity: (u64, u64),
    pub offset: u64,
}

impl<'a> FileOrigin<'a> {
    pub fn start_of(path: &'a Path, metadata: &Metadata) -> Self {
        Self { path, identity: (metadata.dev(), metadata.ino()), offset: 0 }
    }

    /// Opens the file again, unless another has taken its name, as when a compiler runs beside the link.
    pub fn reopen(&self) -> Option<File> {
        let file = File::open(self.path).ok()?;
        let now = Self::start_of(self.path, &file.metadata().ok()?);
        if now.identity == self.identity { Some(file) } else { None }
    }
}

impl<'a> Input<'a> {
    /// A file in memory that is always loaded.
    pub fn new(name: impl AsRef<Path>, bytes: &'a [u8]) -> Self {
        let name = InputName { path: name.as_ref().into(), member: None };
        Self { name, bytes, flags: InputFlags::default(), origin: None }
    }

    /// The same file under the same name and flags, with other contents.
    /// If they are a part of the present contents, the origin follows.
    #[must_use]
    pub fn with_bytes<'b>(&self, bytes: &'b [u8]) -> Input<'b>
    where
        'a: 'b,
    {
        Input { name: self.name.clone(), bytes, flags: self.flags, origin: self.origin_of(bytes) }
    }

    /// Where on disk `part` is, if it is a slice of this input and the input came from disk.
    pub(crate) fn origin_of(&self, part: &[u8]) -> Option<FileOrigin<'a>> {
        let origin = self.origin?;
        let start = part.as_ptr().addr().checked_sub(self.bytes.as_ptr().addr())?;
        if start + part.len() > self.bytes.len() {
            return None;
        }
        Some(FileOrigin { offset: origin.offset + start as u64, ..origin })
    }
}

impl fmt::Display for InputName<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        if let Some(member) = &self.member {
            write!(formatter, "({})", String::from_utf8_lossy(member))?;
        }
        Ok(())
    }
}
