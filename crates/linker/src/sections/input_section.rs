//! What each input section is to the link.

use bitflags::bitflags;

use super::bins::Bins;
use super::eh_frame::{EhFrameRecords, Fde};
use super::plain_uses::UsesByType;
use crate::base::elf::{self, HeaderFields, LE, Rela, SectionHeader};
use crate::base::ids::{BinId, FileId, IdVec, SectionId};
use crate::elf_file::ObjectFile;
use crate::target::x86_64::properties::GnuProperties;

/// HIP's fat binary: the last section of the tail.
pub(crate) const HIP_FAT_BINARY: &[u8] = b".hip_fatbin";
/// The sections that go to the tail. Only 64-bit pointers lead into them.
pub(crate) const TAIL_NAMES: &[&[u8]] =
    &[b".nv_fatbin", b"__nv_relfatbin", b".llvm.offloading", b".llvm.offloading.relocatable", HIP_FAT_BINARY];

/// Whether a section is one of those. `name` may run on past its terminator.
#[inline]
pub(super) fn is_fat_binary(name: &[u8], header: &SectionHeader) -> bool {
    TAIL_NAMES.iter().any(|tail| elf::strip_name(name, tail).is_some_and(|rest| rest.first() == Some(&0)))
        && matches!(header.kind(), elf::SHT_PROGBITS | elf::SHT_LLVM_OFFLOADING)
        && header.has(elf::SHF_ALLOC)
}

pub(crate) struct InputSections<'a> {
    pub of_file: IdVec<FileId, FileSections>,
    pub bins: Bins<'a>,
    pub uses: UsesByType,
}

/// Empty for a file that is not a loaded object.
#[derive(Default)]
pub(crate) struct FileSections {
    pub sections: Vec<InputSection>,
    pub(super) own_relocations: Vec<Vec<Rela>>,
    /// Sorted pairs of a section and one that lives if it does.
    pub(super) dependents: Vec<(u32, u32)>,
    pub eh_frame: EhFrameRecords,
    /// The sections with [`SectionRole::MERGED`].
    pub mergeable: Vec<u32>,
    pub properties: GnuProperties,
    /// The section that holds the compiler's profile of calls.
    pub call_profile: Option<u32>,
    /// Whether the file was compiled with `-fsplit-stack`.
    pub splits_stack: bool,
    /// Whether some of its functions do not split the stack all the same.
    pub has_unsplit_functions: bool,
    /// Whether it asks for an executable stack, and is to get one.
    pub needs_executable_stack: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct InputSection {
    pub bin: BinId,
    /// With a `relocation_count`, their offset in the file, which spares reading a header.
    /// Otherwise the index of its relocation section, or in `own_relocations`.
    relocations: u32,
    relocation_count: u16,
    /// For a merged section its index in `mergeable`, and for any other the index of its first FDE.
    pub side_index: u32,
    pub role: SectionRole,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct SectionRole: u16 {
        /// It goes to the output if it is live.
        const PLACED = 1;
        /// It is live whatever refers to it.
        const ROOT = 1 << 1;
        const ALLOCATED = 1 << 2;
        const WRITABLE = 1 << 3;
        const CODE = 1 << 4;
        const THREAD_LOCAL = 1 << 5;
        /// Its pieces go to a pool, without duplicates.
        const MERGED = 1 << 6;
        /// A fat binary that can be copied as it is, or replaced.
        const TAIL = 1 << 7;
        /// An `.eh_frame`, whose records live or die one by one.
        const EH_FRAME = 1 << 8;
        /// A `.ctors` or `.dtors` whose pointers are written in reverse, and nothing else of it.
        const REVERSED = 1 << 9;
        const HAS_OWN_RELOCATIONS = 1 << 10;
        const HAS_DEPENDENTS = 1 << 11;
        const HAS_FDES = 1 << 12;
        /// Its COMDAT group lost, or a script discards it.
        const DISCARDED = 1 << 13;
        /// One of its FDEs leads on, to an exception table or a personality routine.
        const HAS_UNWIND_EDGES = 1 << 14;
    }
}

impl InputSection {
    #[inline]
    pub(super) fn has_relocation_section(&self) -> bool {
        self.relocations != 0 || self.relocation_count != 0 || self.role.contains(SectionRole::HAS_OWN_RELOCATIONS)
    }

    /// `header` is that of the `SHT_RELA` section with this index.
    #[inline]
    pub(super) fn attach_relocations(&mut self, index: usize, header: &SectionHeader) {
        let count = header.size() / size_of::<Rela>() as u64;
        match (u32::try_from(header.sh_offset.get(LE)), u16::try_from(count)) {
            (Ok(offset), Ok(count @ 1..)) => (self.relocations, self.relocation_count) = (offset, count),
            _ => self.relocations = index as u32,
        }
    }
}

impl FileSections {
    #[inline(always)]
    pub fn relocations<'s>(&'s self, object: &ObjectFile<'s>, index: usize) -> &'s [Rela] {
        let section = &self.sections[index];
        if section.relocation_count != 0 {
            return object.records_at(section.relocations, section.relocation_count.into());
        }
        if section.has_relocation_section() { self.other_relocations(object, section) } else { &[] }
    }

    fn other_relocations<'s>(&'s self, object: &ObjectFile<'s>, section: &InputSection) -> &'s [Rela] {
        match section.relocations as usize {
            own if section.role.contains(SectionRole::HAS_OWN_RELOCATIONS) => &self.own_relocations[own],
            header => elf::records(object.raw_contents(&object.headers[header])),
        }
    }

    pub fn dependents(&self, index: u32) -> impl Iterator<Item = u32> {
        let start = self.dependents.partition_point(|&(parent, _)| parent < index);
        self.dependents[start..].iter().take_while(move |&&(parent, _)| parent == index).map(|&(_, child)| child)
    }

    pub(super) fn set_relocations(&mut self, index: usize, relocations: Vec<Rela>) {
        self.sections[index].relocations = self.own_relocations.len() as u32;
        self.sections[index].relocation_count = 0;
        self.sections[index].role |= SectionRole::HAS_OWN_RELOCATIONS;
        self.own_relocations.push(relocations);
    }

    /// The FDEs of the functions in one section.
    #[inline]
    pub fn fdes_of(&self, index: u32) -> impl Iterator<Item = &Fde> {
        let section = &self.sections[index as usize];
        let has_fdes = section.role.contains(SectionRole::HAS_FDES);
        let from_first = if has_fdes { &self.eh_frame.fdes[section.side_index as usize..] } else { &[] };
        from_first.iter().take_while(move |fde| fde.function == index)
    }
}

impl std::ops::Index<SectionId> for InputSections<'_> {
    type Output = InputSection;

    #[inline]
    fn index(&self, id: SectionId) -> &InputSection {
        &self.of_file[id.file].sections[id.index as usize]
    }
}
