//! Reads the unlinked device code out of one input, in any form that a clang has put it there.

use std::borrow::Cow;

use object::elf;
use object::read::elf::{FileHeader, SectionHeader};
use offld_bundler::{
    CONTAINER_SECTION, EntryId, OffloadKind, Stored, TargetId, entry_id_of_section, is_container, read_containers,
};
use offld_linker::objects::ElfObject;
use offld_linker::{Input, Result, Store};

use crate::support::elf::{Header, LE, Section};
use crate::support::errors::{damaged, locate};
use crate::support::files::BITCODE_MAGIC;

/// The variable in which the new driver's host bitcode holds a container.
const EMBEDDED_OBJECT: &[u8] = b"llvm.embedded.object";

/// What a container states in place of a processor.
const NO_PROCESSOR: [&str; 2] = ["", "generic"];

/// The target of OpenMP code that runs on the host as a device.
pub(super) const HOST_DEVICE: &str = "x86_64";

/// Which of clang's offload drivers compiled a file. The old one registers kernels in code, the new one in tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Driver {
    Old,
    New,
}

/// The device code of one source file for one target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Image<'a> {
    pub driver: Driver,
    pub kind: OffloadKind,
    /// A bundle's entry gives only its architecture.
    pub triple: &'a str,
    /// As the input spells it, or [`HOST_DEVICE`].
    pub target: &'a str,
    pub bytes: &'a [u8],
}

impl Image<'_> {
    /// Whether it is of a kind, and for a kind of device, that offld links.
    pub fn is_linked_here(&self) -> bool {
        match self.kind {
            OffloadKind::Hip => true,
            OffloadKind::OpenMp => self.driver == Driver::New && (self.is_for_amdgpu() || self.target == HOST_DEVICE),
            _ => false,
        }
    }

    pub fn is_for_amdgpu(&self) -> bool {
        self.triple.starts_with("amdg")
    }

    /// Whether it names no processor, as the libraries of OpenMP do from LLVM 20 on.
    pub fn suits_every_gpu(&self) -> bool {
        self.kind == OffloadKind::OpenMp && self.is_for_amdgpu() && NO_PROCESSOR.contains(&self.target)
    }

    /// Whether it belongs in the link for `target`.
    pub fn joins(&self, target: &TargetId) -> bool {
        if self.suits_every_gpu() {
            return target.processor != HOST_DEVICE;
        }
        self.target.parse::<TargetId>().is_ok_and(|own| own.joins(target))
    }
}

/// Whether a section holds unlinked device code. A finished OpenMP image has the same name, but is loaded.
pub(super) fn is_payload(object: &ElfObject<'_>, section: &Section) -> bool {
    let name = object.section_name(section);
    entry_id_of_section(name).is_some()
        || (name == CONTAINER_SECTION.as_bytes() && !section.sh_flags(LE).contains(elf::SHF_ALLOC))
}

pub(super) fn of_object<'a>(input: &Input<'a>) -> Result<Vec<Image<'a>>> {
    let object = ElfObject::parse_sections(input)?;
    let mut images = Vec::new();
    for section in object.sections().iter().filter(|section| is_payload(&object, section)) {
        let bytes = object.contents(section)?;
        match entry_id_of_section(object.section_name(section)).map(EntryId::parse) {
            Some(id) if id.is_host() => {}
            Some(id) => images.extend(split_concatenated(bytes).into_iter().map(|file| of_entry(id, file))),
            None => images.extend(of_containers(input, bytes)?),
        }
    }
    Ok(images)
}

pub(super) fn of_containers<'a>(input: &Input<'a>, bytes: &'a [u8]) -> Result<Vec<Image<'a>>> {
    let images = read_containers(bytes).map_err(|error| locate(input, bytes, error))?;
    let convert = |image: offld_bundler::Image<'a>| Image {
        driver: Driver::New,
        kind: image.offload_kind,
        triple: image.triple,
        target: target_of(image.triple, image.target),
        bytes: image.bytes,
    };
    Ok(images.into_iter().map(convert).collect())
}

/// A container or an entry need not name the processor again if its triple does.
fn target_of<'a>(triple: &str, stated: &'a str) -> &'a str {
    if triple.split('-').next() == Some(HOST_DEVICE) {
        return HOST_DEVICE;
    }
    match offld_amdgpu::TargetId::of_triple(triple) {
        Some(named) if NO_PROCESSOR.contains(&stated) => named.processor(),
        _ => stated,
    }
}

/// With host `-flto`, the new driver's container is a constant in the host's bitcode.
pub(super) fn of_bitcode<'a>(input: &Input<'a>, store: &'a Store) -> Result<Vec<Image<'a>>> {
    let mut images = Vec::new();
    if memchr::memmem::rfind(input.bytes, EMBEDDED_OBJECT).is_some() {
        let strings = offld_amdgpu::constant_strings(input.bytes);
        let strings = strings.ok_or_else(|| damaged(input, "its bitcode is damaged"))?;
        for container in strings.into_iter().filter(|string| is_container(string)) {
            images.extend(of_containers(input, store.keep(container))?);
        }
    }
    Ok(images)
}

/// With host `-flto`, the old driver's object is a bundle. Gives the host's part, which may be empty, and the rest.
pub(super) fn of_bundle<'a>(input: &Input<'a>, store: &'a Store) -> Result<(&'a [u8], Vec<Image<'a>>)> {
    let located = |error| locate(input, input.bytes, error);
    let unpacked = Stored::at(input.bytes, 0).and_then(|stored| stored.unpack()).map_err(located)?;
    let mut host = &input.bytes[..0];
    let mut images = Vec::new();
    for entry in unpacked.entries().map_err(located)? {
        let bytes = match unpacked.bytes {
            Cow::Borrowed(plain) => &plain[entry.offset as usize..][..entry.bytes.len()],
            Cow::Owned(_) => store.keep(entry.bytes.to_vec()),
        };
        match EntryId::parse(str::from_utf8(store.keep(entry.id.into())).unwrap_or_default()) {
            id if id.is_host() => host = bytes,
            id => images.push(of_entry(id, bytes)),
        }
    }
    Ok((host, images))
}

fn of_entry<'a>(id: EntryId<'a>, bytes: &'a [u8]) -> Image<'a> {
    let triple = id.architecture;
    Image { driver: Driver::Old, kind: kind_of(id), triple, target: target_of(triple, id.target), bytes }
}

/// An id names its kind, and only a container has a number for it.
fn kind_of(id: EntryId<'_>) -> OffloadKind {
    if id.is_hip() {
        return OffloadKind::Hip;
    }
    let mut others = [OffloadKind::OpenMp, OffloadKind::Cuda].into_iter();
    others.find(|kind| kind.name() == id.kind).unwrap_or(OffloadKind::Other(0))
}

/// Another linker's `-r` joins the sections of its inputs end to end.
fn split_concatenated(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut files = Vec::new();
    while let Some((first, rest)) = first_file_size(bytes).and_then(|size| bytes.split_at_checked(size)) {
        if !rest.starts_with(BITCODE_MAGIC) && !rest.starts_with(&elf::ELFMAG) {
            break;
        }
        files.push(first);
        bytes = rest;
    }
    files.push(bytes);
    files
}

fn first_file_size(bytes: &[u8]) -> Option<usize> {
    if let Ok(header) = Header::parse(bytes) {
        // LLVM writes the section headers last.
        let table_size = size_of_val(header.section_headers(LE, bytes).ok()?);
        if table_size == 0 {
            return None;
        }
        return Some(header.e_shoff(LE) as usize + table_size);
    }
    // Bitcode is a series of blocks. Each has a word that says its kind, and one that counts the words after it.
    if !bytes.starts_with(BITCODE_MAGIC) {
        return None;
    }
    let mut size = BITCODE_MAGIC.len();
    while bytes.get(size)? & 3 == 1 {
        size += 8 + 4 * u32::from_le_bytes(*bytes.get(size + 4..)?.first_chunk()?) as usize;
    }
    Some(size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_bitcode_files_come_apart_even_if_one_holds_the_magic() {
        let file = |body: &[u8; 4]| [BITCODE_MAGIC, &[0x35, 0x14, 0, 0, 1, 0, 0, 0], body].concat();
        let (first, second) = (file(b"BC\xc0\xde"), file(b"more"));
        assert_eq!(split_concatenated(&[&first[..], &second].concat()), [&first, &second]);
        assert_eq!(split_concatenated(&first[..10]), [&first[..10]]);
    }
}
