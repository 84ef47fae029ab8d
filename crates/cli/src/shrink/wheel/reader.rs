//! Reads the members of a wheel. They are unpacked to files that have no name, so no path in a wheel is ever created.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use offld_linker::{Diagnostics, Input, Result, Store};
use zip::ZipArchive;

use crate::shrink::file::read_back;
use crate::shrink::kind::FileKind;
use crate::support::errors::cannot;

pub(crate) struct Wheel<'a> {
    pub path: &'a Path,
    /// In the order of the archive's directory.
    pub members: Vec<Member>,
    pub(super) archive: ZipArchive<SharedReader<'a>>,
}

pub(crate) struct Member {
    pub index: usize,
    pub name: String,
    /// Once unpacked.
    pub size: u64,
    pub kind: FileKind,
    /// False for a folder or a symbolic link.
    pub is_file: bool,
}

impl<'a> Wheel<'a> {
    /// `path` is what messages call `file`.
    pub fn open(file: &'a File, path: &'a Path) -> Result<Self> {
        let failure = |error: &dyn Display| refusal(path, format!("the wheel is damaged: {error}"));
        let mut archive = ZipArchive::new(SharedReader { file, position: 0 }).map_err(|error| failure(&error))?;
        if archive.has_duplicate_names() {
            return Err(failure(&"two members have one name"));
        }
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let member = read_member(&mut archive, index).map_err(|error| failure(&error))?;
            if leads_outside(&member.name) {
                return Err(refusal(path, format!("the path {:?} leads outside the wheel", member.name)));
            }
            members.push(member);
        }
        if archive.has_overlapping_files().map_err(|error| failure(&error))? {
            return Err(failure(&"its members overlap"));
        }
        Ok(Self { path, members, archive })
    }

    /// What messages call a member.
    pub fn name_of(&self, member: &Member) -> String {
        format!("{}({})", self.path.display(), member.name)
    }

    /// Unpacks a member to a file in `folder`, which lasts as long as `store`.
    pub fn unpack<'s>(&self, member: &Member, folder: &Path, store: &'s Store) -> Result<Input<'s>> {
        let name = self.name_of(member);
        let unpack = || {
            let file = tempfile::tempfile_in(folder)?;
            self.copy_contents(member, &file)?;
            read_back(&file, Path::new(&name), store)
        };
        unpack().map_err(|error| cannot("unpack", &name, &error))
    }

    fn copy_contents(&self, member: &Member, mut file: &File) -> io::Result<()> {
        let mut archive = self.archive.clone();
        // One byte more than the claim is enough to show it false. The checksum is tested at the end.
        let mut contents = archive.by_index(member.index)?.take(member.size.saturating_add(1));
        if io::copy(&mut contents, &mut file)? != member.size {
            return Err(io::Error::other("it does not have the size that the wheel states"));
        }
        Ok(())
    }
}

/// A position of its own in a file that other threads read too. A wheel is not mapped, since all of it is read.
#[derive(Clone)]
pub(super) struct SharedReader<'f> {
    file: &'f File,
    position: u64,
}

impl Read for SharedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for SharedReader<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.file.metadata()?.len().checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

fn read_member(archive: &mut ZipArchive<SharedReader<'_>>, index: usize) -> io::Result<Member> {
    let file = archive.by_index(index)?;
    let name = file.name()?.into_owned();
    let size = file.size();
    let is_file = file.is_file();
    let mut head = Vec::new();
    file.take(FileKind::HEAD_SIZE as u64).read_to_end(&mut head)?;
    let kind = if is_file { FileKind::of(Path::new(&name), &head) } else { FileKind::Other };
    Ok(Member { index, name, size, kind, is_file })
}

fn leads_outside(name: &str) -> bool {
    name.starts_with(['/', '\\']) || name.split(['/', '\\']).any(|part| part == "..")
}

pub(super) fn refusal(wheel: &Path, cause: impl Display) -> Diagnostics {
    Diagnostics::error(format!("{}: {cause}", wheel.display()))
}
