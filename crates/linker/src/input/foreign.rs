//! Tells a library for another machine, such as the 32-bit twin of the one that is wanted, from its first bytes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use object::ReadCache;
use object::read::ReadRef;
use object::read::archive::ArchiveFile;

use super::archive::is_archive;
use crate::base::elf;

/// Enough for an ELF header, and for the `OUTPUT_FORMAT` of a script that stands for a library.
const HEAD_SIZE: u64 = 512;
const ELF_HEADER_SIZE: u64 = 52;

/// What cannot be read is not, so that opening it reports why.
pub(super) fn is_for_another_machine(path: &Path) -> bool {
    // Reading from a pipe would take its bytes away.
    if !path.is_file() {
        return false;
    }
    let Ok(file) = File::open(path) else { return false };
    let mut head = Vec::new();
    if (&file).take(HEAD_SIZE).read_to_end(&mut head).is_err() {
        return false;
    }
    if is_archive(&head) {
        return first_member_is_foreign(&ReadCache::new(file)).unwrap_or(false);
    }
    is_foreign_elf(&head) || memchr::memmem::find(&head, b"OUTPUT_FORMAT(elf32-").is_some()
}

fn first_member_is_foreign(data: &ReadCache<File>) -> Option<bool> {
    let member = ArchiveFile::parse(data).ok()?.members().next()?.ok()?;
    if member.is_thin() {
        return None;
    }
    let (offset, _) = member.file_range();
    Some(is_foreign_elf(data.read_bytes_at(offset, ELF_HEADER_SIZE).ok()?))
}

pub(super) fn is_foreign_elf(bytes: &[u8]) -> bool {
    const CLASS_64: u8 = 2;
    let Some(machine) = bytes.get(18..20) else { return false };
    let is_ours = [elf::EM_X86_64, elf::EM_AMDGPU].iter().any(|ours| ours.0.to_le_bytes() == machine);
    bytes.starts_with(&elf::ELFMAG) && (bytes[4] != CLASS_64 || !is_ours)
}
