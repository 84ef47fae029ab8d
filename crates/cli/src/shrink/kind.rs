//! Tells the kinds of file that can hold device code.

use std::path::Path;

use object::elf;
use object::read::elf::FileHeader;

use crate::support::elf::{Header, LE};
use crate::support::files::is_archive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// A shared library or a program for the host.
    Linked,
    /// A relocatable object for the host.
    Object,
    Archive,
    /// A file that starts with a bundle.
    Bundle,
    /// An ELF file for AMDGPU, linked or not.
    CodeObject,
    KpackArchive,
    Wheel,
    Other,
}

impl FileKind {
    /// How many of a file's first bytes tell its kind.
    pub const HEAD_SIZE: usize = size_of::<Header>();

    pub fn of(path: &Path, head: &[u8]) -> Self {
        if let Ok(header) = Header::parse(head)
            && header.is_little_endian()
        {
            return match header.e_type(LE) {
                _ if header.e_machine(LE) == elf::EM_AMDGPU => Self::CodeObject,
                elf::ET_REL => Self::Object,
                elf::ET_DYN | elf::ET_EXEC => Self::Linked,
                _ => Self::Other,
            };
        }
        if is_archive(head) {
            Self::Archive
        } else if offld_bundler::is_bundle(head) {
            Self::Bundle
        } else if offld_bundler::kpack::is_archive(head) {
            Self::KpackArchive
        } else if path.extension().is_some_and(|extension| extension == "whl") {
            Self::Wheel
        } else {
            Self::Other
        }
    }

    /// Whether `device_code::find` reads it.
    pub fn can_hold_device_code(self) -> bool {
        !matches!(self, Self::Wheel | Self::Other)
    }
}
