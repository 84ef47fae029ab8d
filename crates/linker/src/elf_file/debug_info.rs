//! Reads the DWARF of one input object, for source lines in errors and for `.gdb_index`.

use gimli::{Dwarf, DwarfSections, EndianSlice, LittleEndian};

use super::object_file::ObjectFile;
use super::unpack::decode_relocations;
use crate::base::elf::{self, HeaderFields, RelocationFields, SymbolFields};
use crate::target::x86_64::X86_64;
use crate::target::{RelocationExpression, RelocationField, RelocationType, Target};

pub(crate) type DwarfReader<'d> = EndianSlice<'d, LittleEndian>;

/// An object's debug sections, relocated as if it were linked alone.
pub(crate) struct DebugInfo(DwarfSections<Vec<u8>>);

impl DebugInfo {
    /// `address_of` places each allocated section, by index.
    pub fn read(object: &ObjectFile<'_>, target: &Target, address_of: &impl Fn(usize) -> u64) -> Option<Self> {
        let load = |id: gimli::SectionId| relocated_section(object, id.name().as_bytes(), target, address_of).ok_or(());
        DwarfSections::load(load).ok().map(Self)
    }

    pub fn dwarf(&self) -> Dwarf<DwarfReader<'_>> {
        self.0.borrow(|section| EndianSlice::new(section, LittleEndian))
    }
}

/// The section of this name that holds the compilation units' share; those in groups hold type units.
pub(crate) fn main_debug_section(object: &ObjectFile<'_>, name: &[u8]) -> Option<usize> {
    object.named(name).find(|&index| !object.headers[index].has(elf::SHF_GROUP))
}

/// Empty if the object has no such section, and `None` if it is damaged.
pub(crate) fn relocated_section(
    object: &ObjectFile<'_>,
    name: &[u8],
    target: &Target,
    address_of: &impl Fn(usize) -> u64,
) -> Option<Vec<u8>> {
    let Some(index) = main_debug_section(object, name) else { return Some(Vec::new()) };
    let mut bytes = object.contents(&object.headers[index]).ok()?.into_owned();
    let is_for_it = |header: &&elf::SectionHeader| header.holds_relocations() && header.info() == index;
    for header in object.headers.iter().filter(is_for_it) {
        for relocation in decode_relocations(object, header, target).ok()?.iter() {
            let symbol = object.symbols.get(relocation.symbol())?;
            let section = object.section_of(relocation.symbol(), symbol);
            let base = if object.headers[section].has(elf::SHF_ALLOC) { address_of(section) } else { 0 };
            let value = base.wrapping_add(symbol.value()).wrapping_add_signed(relocation.addend());
            // What does not fit is an offset of a thread-local variable, which no caller reads.
            let _ = target.relocation(relocation.kind()).field.store(&mut bytes, relocation.offset(), value);
        }
    }
    Some(bytes)
}

/// The two AMDGPU relocations that debug sections use, for errors that are found before the target is known.
pub(crate) const AMDGPU_FOR_DEBUG_INFO: Target = {
    const ABSOLUTE_64: RelocationType =
        RelocationType::new("", RelocationExpression::Absolute, RelocationField::Word64);
    const ABSOLUTE_32: RelocationType = RelocationType::new("", RelocationExpression::Absolute, RelocationField::Low32);
    const OTHER: RelocationType = RelocationType::UNKNOWN;
    Target { relocations: &[OTHER, OTHER, OTHER, ABSOLUTE_64, OTHER, OTHER, ABSOLUTE_32], ..X86_64 }
};
