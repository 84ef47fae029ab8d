//! The tables in which the new driver lists what must be registered.

use object::elf;
use object::read::elf::SectionHeader;
use offld_bundler::OffloadKind;
use offld_linker::Result;
use offld_linker::objects::{ElfObject, Relocation};

use crate::support::elf::{LE, Section};
use crate::support::errors::damaged;

/// Clang 21 and later use the first, for all kinds of offloading.
pub(super) const ENTRY_SECTIONS: [&str; 3] = ["llvm_offload_entries", "hip_offloading_entries", OPENMP_SECTION];
pub(super) const OPENMP_SECTION: &str = "omp_offloading_entries";

/// The low bits of an entry's flags. A kernel is a variable of size 0.
pub(super) const TYPE_MASK: u8 = 7;
pub(super) const VARIABLE: u8 = 0;
pub(super) const MANAGED: u8 = 1;
pub(super) const SURFACE: u8 = 2;
pub(super) const TEXTURE: u8 = 3;
/// The numbers of the other bits.
pub(super) const EXTERN_BIT: u8 = 3;
pub(super) const CONSTANT_BIT: u8 = 4;
pub(super) const NORMALIZED_BIT: u8 = 5;
/// HIP's number in the `kind` field. It was 3 until LLVM 21.
pub(super) const HIP_KINDS: [u8; 2] = [3, 4];
const OPENMP_KIND: u8 = 1;

/// The offsets of an entry's fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub length: u8,
    pub kind: Option<u8>,
    pub flags: u8,
    pub address: u8,
    pub name: u8,
    pub size: u8,
    /// The alignment of a managed variable, or the dimensions of a texture or surface.
    pub data: u8,
    /// The host's pointer to a managed variable.
    pub pointer: Option<u8>,
}

/// Up to clang 19.
pub(super) const SHORT: Layout =
    Layout { length: 32, kind: None, flags: 24, address: 0, name: 8, size: 16, data: 28, pointer: None };
pub(super) const LONG: Layout =
    Layout { length: 56, kind: Some(10), flags: 12, address: 16, name: 24, size: 32, data: 40, pointer: Some(48) };

/// One section of entries.
pub(super) struct Table<'a> {
    pub name: &'static str,
    pub index: usize,
    pub layout: Layout,
    /// Whether it has entries for OpenMP, listed or not.
    pub has_openmp: bool,
    /// Whether it has entries of any other kind.
    pub has_others: bool,
    pub entries: Vec<Entry<'a>>,
}

/// One entry for a kernel or a variable.
pub(super) struct Entry<'a> {
    /// HIP or OpenMP.
    pub offload_kind: OffloadKind,
    /// The name in device code.
    pub name: &'a [u8],
    /// The low byte.
    pub flags: u8,
    pub size: u64,
    /// Leads to the host's stand-in for the kernel or variable.
    pub address: Relocation,
}

impl Entry<'_> {
    pub fn is_managed(&self) -> bool {
        self.offload_kind == OffloadKind::Hip && self.flags & TYPE_MASK == MANAGED
    }

    /// Whether it is a kernel or a variable that only host code with its address has a use for. OpenMP's runtime
    /// fills in pointers on the device unasked: those to `link` variables, to shared memory and to `indirect` functions.
    pub fn is_plain(&self) -> bool {
        match self.offload_kind {
            OffloadKind::OpenMp => self.flags == 0 && !self.name.ends_with(b"_decl_tgt_ref_ptr"),
            _ => self.flags & TYPE_MASK == VARIABLE,
        }
    }
}

pub(super) fn entry_section(object: &ElfObject<'_>, section: &Section) -> Option<&'static str> {
    ENTRY_SECTIONS.into_iter().find(|name| name.as_bytes() == object.section_name(section))
}

/// The tables of an object. Entries are listed only where their relocations are in the common format.
pub(super) fn tables_of<'a>(object: &ElfObject<'a>) -> Result<Vec<Table<'a>>> {
    let mut tables = Vec::new();
    for (index, section) in object.sections().iter().enumerate() {
        let Some(name) = entry_section(object, section) else { continue };
        let bytes = object.contents(section)?;
        // A long entry has 0 in its first word and a version in the next. A short one has two pointers, still blank.
        let layout = if bytes.get(8) == Some(&0) { SHORT } else { LONG };
        if bytes.len() % usize::from(layout.length) != 0 || (layout == LONG && bytes.get(8).is_some_and(|it| *it != 1))
        {
            return Err(damaged(&object.input, format!("{name} holds entries of an unknown format")));
        }
        let mut relocations = Vec::new();
        for table in object.relocation_tables() {
            if table.relocated_section == index && table.kind == elf::SHT_RELA {
                relocations.extend(object.relocations(table.index)?);
            }
        }
        relocations.sort_by_key(|relocation| relocation.offset);
        let mut entries = Vec::new();
        let mut openmp_count = 0;
        for (number, fields) in bytes.chunks(layout.length.into()).enumerate() {
            let at = |field: u8| {
                let offset = (number * fields.len() + usize::from(field)) as u64;
                let found = relocations.binary_search_by_key(&offset, |relocation| relocation.offset);
                found.ok().map(|position| relocations[position])
            };
            let offload_kind = match layout.kind.map(|kind| fields[usize::from(kind)]) {
                _ if name == OPENMP_SECTION => OffloadKind::OpenMp,
                Some(OPENMP_KIND) => OffloadKind::OpenMp,
                Some(kind) if !HIP_KINDS.contains(&kind) => continue,
                _ => OffloadKind::Hip,
            };
            openmp_count += usize::from(offload_kind == OffloadKind::OpenMp);
            let Some(address) = at(layout.address) else { continue };
            let Some(name) = at(layout.name) else { continue };
            let name =
                string_at(object, name)?.ok_or_else(|| damaged(&object.input, "an offload entry has no name"))?;
            let size = fields[layout.size.into()..].first_chunk().map_or(0, |size| u64::from_le_bytes(*size));
            entries.push(Entry { offload_kind, name, flags: fields[usize::from(layout.flags)], size, address });
        }
        if !bytes.is_empty() {
            let has_others = openmp_count < bytes.len() / usize::from(layout.length);
            tables.push(Table { name, index, layout, has_openmp: openmp_count > 0, has_others, entries });
        }
    }
    Ok(tables)
}

/// The C string that a relocation leads to, if it leads to data in the same file.
pub(super) fn string_at<'a>(object: &ElfObject<'a>, relocation: Relocation) -> Result<Option<&'a [u8]>> {
    let symbol = object.symbol(relocation.symbol)?;
    let Some(index) = symbol.section.index() else { return Ok(None) };
    let section = object.section(index)?;
    if section.sh_flags(LE).contains(elf::SHF_EXECINSTR) {
        return Ok(None);
    }
    // An operand is relative to the end of its instruction.
    let kind = elf::RelocationType(relocation.kind);
    let is_operand = [elf::R_X86_64_PC32, elf::R_X86_64_GOTPCREL, elf::R_X86_64_REX_GOTPCRELX].contains(&kind);
    let addend = relocation.addend.wrapping_add(if is_operand { 4 } else { 0 });
    let rest = object.contents(section)?.get(symbol.value.wrapping_add_signed(addend) as usize..);
    Ok(rest.and_then(|rest| Some(&rest[..memchr::memchr(0, rest)?])))
}
