//! A library or program with a fat binary, as its headers describe it.

use std::ops::Range;

use object::elf::{self, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian, SectionIndex};
use offld_bundler::kpack;

use crate::repack::kpack::wrapper;
use crate::support::elf::{Header, LE, Section, Sections};

pub(super) type Segment = ProgramHeader64<LittleEndian>;

/// A result whose error is only the cause. The caller names the file.
pub(super) type Checked<T> = Result<T, Box<dyn std::error::Error>>;

pub(super) struct LinkedFile<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub segments: &'a [Segment],
    pub sections: Sections<'a>,
    /// The index of `.hip_fatbin`.
    pub index: SectionIndex,
    /// Its addresses.
    pub addresses: Range<u64>,
    /// Its offsets in the file.
    pub offsets: Range<u64>,
    pub contents: &'a [u8],
    /// The magic and the version of a wrapper that points into it. The pointer follows.
    pub wrapper_header: &'static [u8; 8],
}

impl<'a> LinkedFile<'a> {
    /// `None` if it has no fat binary.
    pub fn parse(bytes: &'a [u8]) -> Checked<Option<Self>> {
        Self::around(bytes, b".hip_fatbin", wrapper::BUNDLE_HEADER)
    }

    /// The same for a file in kpack form, whose marker stands for the fat binary.
    pub fn parse_marker(bytes: &'a [u8]) -> Checked<Option<Self>> {
        Self::around(bytes, kpack::MARKER_SECTION.as_bytes(), kpack::WRAPPER_HEADER)
    }

    fn around(bytes: &'a [u8], name: &[u8], wrapper_header: &'static [u8; 8]) -> Checked<Option<Self>> {
        let header = Header::parse(bytes)?;
        let sections = header.sections(LE, bytes)?;
        let mut found = Vec::new();
        for (index, section) in sections.enumerate() {
            if sections.section_name(LE, section)? == name && !section.data(LE, bytes)?.is_empty() {
                found.push((index, section));
            }
        }
        let (index, section) = match found[..] {
            [] => return Ok(None),
            [one] => one,
            _ => return Err("it has several sections .hip_fatbin".into()),
        };
        if header.e_machine(LE) != elf::EM_X86_64 {
            return Err("it is not for x86-64".into());
        }
        let segments = header.program_headers(LE, bytes)?;
        check_ranges(bytes, segments, &sections)?;
        let addresses = section.sh_addr(LE)..section.sh_addr(LE) + section.sh_size(LE);
        let offsets = section.sh_offset(LE)..section.sh_offset(LE) + section.sh_size(LE);
        let contents = section.data(LE, bytes)?;
        Ok(Some(Self { bytes, header, segments, sections, index, addresses, offsets, contents, wrapper_header }))
    }

    pub fn loads(&self) -> impl Iterator<Item = &'a Segment> + use<'a> {
        self.segments.iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD)
    }

    /// The sections that take addresses, apart from the fat binary.
    pub fn other_loaded_sections(&self) -> impl Iterator<Item = &'a Section> {
        let others = self.sections.enumerate().filter(|(index, _)| *index != self.index);
        others.map(|(_, section)| section).filter(|section| takes_addresses(section))
    }

    /// Where in the file the 64-bit word at `address` is.
    pub fn offset_of_word(&self, address: u64) -> Option<u64> {
        self.loads().find_map(|load| {
            let distance = address.checked_sub(load.p_vaddr(LE))?;
            if distance.checked_add(8)? <= load.p_filesz(LE) { Some(load.p_offset(LE) + distance) } else { None }
        })
    }

    pub fn word_at(&self, offset: u64) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes.get(offset as usize..)?.first_chunk()?))
    }

    /// Where a record or a field that was read from the file is.
    pub fn offset_of<T>(&self, record: &T) -> u64 {
        (std::ptr::from_ref(record).addr() - self.bytes.as_ptr().addr()) as u64
    }
}

fn takes_addresses(section: &Section) -> bool {
    let flags = section.sh_flags(LE);
    let is_tbss = flags.contains(elf::SHF_TLS) && section.sh_type(LE) == elf::SHT_NOBITS;
    flags.contains(elf::SHF_ALLOC) && !is_tbss
}

/// After this, no sum of the addresses, offsets and sizes in the headers overflows.
fn check_ranges(bytes: &[u8], segments: &[Segment], sections: &Sections<'_>) -> Checked<()> {
    const LIMIT: u64 = 1 << 60;
    /// More than any linker makes. Each relocation is looked up among them.
    const MOST_SEGMENTS: usize = 1024;
    if segments.len() > MOST_SEGMENTS {
        return Err(format!("it has {} program headers; the limit is {MOST_SEGMENTS}", segments.len()).into());
    }
    for segment in segments {
        let fields = [segment.p_offset(LE), segment.p_vaddr(LE), segment.p_memsz(LE), segment.p_align(LE)];
        if fields.iter().any(|&field| field > LIMIT) || segment.data(LE, bytes).is_err() {
            return Err("a segment is cut short or out of range".into());
        }
    }
    for section in sections.iter() {
        let fields = [section.sh_offset(LE), section.sh_addr(LE), section.sh_size(LE), section.sh_addralign(LE)];
        if fields.iter().any(|&field| field > LIMIT) || section.data(LE, bytes).is_err() {
            return Err("a section is cut short or out of range".into());
        }
    }
    Ok(())
}
