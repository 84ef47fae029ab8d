//! Reads the DWARF of one input object, for source lines in errors and for `.gdb_index`.

use std::borrow::Cow;
use std::convert::Infallible;
use std::fmt;

use gimli::{Dwarf, EndianSlice, LittleEndian, Relocate, RelocateReader};

use super::object_file::ObjectFile;
use super::unpack::decode_relocations;
use crate::base::elf::{self, HeaderFields, Rela, RelocationFields, SymbolFields};
use crate::target::x86_64::X86_64;
use crate::target::{RelocationExpression, RelocationField, RelocationType, Target};

/// On every machine.
const RELOCATION_NONE: u32 = 0;

pub(crate) type DwarfReader<'d> = RelocateReader<EndianSlice<'d, LittleEndian>, SectionRelocator<'d>>;

/// An object's debug sections, as if it were linked alone. Callers read few fields, so each is relocated when it is read.
pub(crate) struct DebugInfo<'o> {
    object: &'o ObjectFile<'o>,
    address_of: &'o dyn Fn(usize) -> u64,
    /// Those outside groups, which hold the compilation units' share.
    sections: Vec<DebugSection<'o>>,
    /// The indexes of those in groups, which hold type units.
    grouped: Vec<usize>,
}

pub(crate) struct DebugSection<'o> {
    pub index: usize,
    pub name: &'o [u8],
    /// Not relocated.
    pub bytes: Cow<'o, [u8]>,
    /// By offset.
    relocations: Cow<'o, [Rela]>,
}

#[derive(Clone, Copy)]
pub(crate) struct SectionRelocator<'d> {
    info: &'d DebugInfo<'d>,
    relocations: &'d [Rela],
}

impl<'o> DebugInfo<'o> {
    /// `address_of` places each allocated section, by index. `None` if a debug section is damaged.
    pub fn read(object: &'o ObjectFile<'o>, target: &Target, address_of: &'o dyn Fn(usize) -> u64) -> Option<Self> {
        let mut info = Self { object, address_of, sections: Vec::new(), grouped: Vec::new() };
        let mut tables = Vec::new();
        for (index, header) in object.headers.iter().enumerate() {
            if header.holds_relocations() {
                tables.push(header);
                continue;
            }
            if header.has(elf::SHF_ALLOC) || !object.unterminated_name(header).starts_with(b".debug_") {
                continue;
            }
            if header.has(elf::SHF_GROUP) {
                info.grouped.push(index);
            } else {
                let bytes = object.contents(header).ok()?;
                info.sections.push(DebugSection {
                    index,
                    name: object.name(header),
                    bytes,
                    relocations: Cow::default(),
                });
            }
        }
        for table in tables {
            if let Ok(position) = info.sections.binary_search_by_key(&table.info(), |section| section.index) {
                let mut relocations = decode_relocations(object, table, target).ok()?;
                if !relocations.is_sorted_by_key(Rela::offset) {
                    relocations.to_mut().sort_by_key(Rela::offset);
                }
                info.sections[position].relocations = relocations;
            }
        }
        Some(info)
    }

    pub fn section(&self, name: &[u8]) -> Option<&DebugSection<'o>> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The indexes of all debug sections.
    pub fn indexes(&self) -> impl Iterator<Item = usize> {
        self.sections.iter().map(|section| section.index).chain(self.grouped.iter().copied())
    }

    pub fn relocator<'d>(&'d self, section: &'d DebugSection<'d>) -> SectionRelocator<'d> {
        SectionRelocator { info: self, relocations: &section.relocations }
    }

    pub fn dwarf(&self) -> Dwarf<DwarfReader<'_>> {
        let load = |id: gimli::SectionId| {
            let (bytes, relocator) = match self.section(id.name().as_bytes()) {
                Some(section) => (&section.bytes[..], self.relocator(section)),
                None => (&[][..], SectionRelocator { info: self, relocations: &[] }),
            };
            Ok::<_, Infallible>(RelocateReader::new(EndianSlice::new(bytes, LittleEndian), relocator))
        };
        let Ok(dwarf) = Dwarf::load(load);
        dwarf
    }
}

impl Relocate for SectionRelocator<'_> {
    fn relocate_address(&self, offset: usize, stored: u64) -> gimli::Result<u64> {
        let Ok(index) = self.relocations.binary_search_by_key(&(offset as u64), Rela::offset) else {
            return Ok(stored);
        };
        let relocation = &self.relocations[index];
        // `-r` leaves these in place of relocations to discarded sections.
        if relocation.kind() == RELOCATION_NONE {
            return Ok(stored);
        }
        let object = self.info.object;
        let symbol = object.symbols.get(relocation.symbol()).ok_or(gimli::Error::UnsupportedOffset)?;
        let section = object.section_of(relocation.symbol(), symbol);
        let base = if object.headers[section].has(elf::SHF_ALLOC) { (self.info.address_of)(section) } else { 0 };
        Ok(base.wrapping_add(symbol.value()).wrapping_add_signed(relocation.addend()))
    }

    fn relocate_offset(&self, offset: usize, stored: usize) -> gimli::Result<usize> {
        Ok(self.relocate_address(offset, stored as u64)? as usize)
    }
}

/// gimli asks for it.
impl fmt::Debug for SectionRelocator<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SectionRelocator").finish_non_exhaustive()
    }
}

/// The two AMDGPU relocations that debug sections use, for errors that are found before the target is known.
pub(crate) const AMDGPU_FOR_DEBUG_INFO: Target = {
    const ABSOLUTE_64: RelocationType =
        RelocationType::new("", RelocationExpression::Absolute, RelocationField::Word64);
    const ABSOLUTE_32: RelocationType = RelocationType::new("", RelocationExpression::Absolute, RelocationField::Low32);
    const OTHER: RelocationType = RelocationType::UNKNOWN;
    Target { relocations: &[OTHER, OTHER, OTHER, ABSOLUTE_64, OTHER, OTHER, ABSOLUTE_32], ..X86_64 }
};
