//! The list of the synthetic sections, in the order that they take among others of their rank.

use crate::base::elf::{self, SHF_ALLOC, SHF_WRITE, SectionFlags, SectionType};
use crate::options::{Options, Stack};

macro_rules! synthetic_sections {
    ($($synthetic:ident $name:literal $kind:ident $flags:expr, $alignment:literal $entry_size:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum SyntheticSection { $($synthetic,)* }

        impl SyntheticSection {
            pub const ALL: &[Self] = &[$(Self::$synthetic,)*];

            fn usual(self) -> (&'static str, SectionAttributes) {
                match self {
                    $(Self::$synthetic => (
                        $name,
                        SectionAttributes {
                            kind: elf::$kind,
                            flags: $flags,
                            alignment: $alignment,
                            entry_size: $entry_size,
                        },
                    ),)*
                }
            }
        }
    };
}

const NONE: SectionFlags = SectionFlags(0);
const DATA: SectionFlags = SHF_ALLOC.with(SHF_WRITE);
const CODE: SectionFlags = SHF_ALLOC.with(elf::SHF_EXECINSTR);

// The variant, the name, the type, the flags, the alignment and the entry size.
synthetic_sections! {
    Interpreter ".interp" SHT_PROGBITS SHF_ALLOC, 1 0;
    BuildId ".note.gnu.build-id" SHT_NOTE SHF_ALLOC, 4 0;
    Package ".note.package" SHT_NOTE SHF_ALLOC, 4 0;
    Properties ".note.gnu.property" SHT_NOTE SHF_ALLOC, 8 0;
    DynamicSymbols ".dynsym" SHT_DYNSYM SHF_ALLOC, 8 24;
    SymbolVersions ".gnu.version" SHT_GNU_VERSYM SHF_ALLOC, 2 2;
    VersionDefinitions ".gnu.version_d" SHT_GNU_VERDEF SHF_ALLOC, 4 0;
    VersionNeeds ".gnu.version_r" SHT_GNU_VERNEED SHF_ALLOC, 4 0;
    GnuHash ".gnu.hash" SHT_GNU_HASH SHF_ALLOC, 8 0;
    SysvHash ".hash" SHT_HASH SHF_ALLOC, 4 4;
    DynamicStrings ".dynstr" SHT_STRTAB SHF_ALLOC, 1 0;
    DynamicRelocations ".rela.dyn" SHT_RELA SHF_ALLOC, 8 24;
    PackedRelocations ".relr.dyn" SHT_RELR SHF_ALLOC, 8 8;
    PltRelocations ".rela.plt" SHT_RELA SHF_ALLOC.with(elf::SHF_INFO_LINK), 8 24;
    EhFrameHeader ".eh_frame_hdr" SHT_PROGBITS SHF_ALLOC, 4 0;
    EhFrame ".eh_frame" SHT_PROGBITS SHF_ALLOC, 8 0;
    Plt ".plt" SHT_PROGBITS CODE, 16 0;
    PltSec ".plt.sec" SHT_PROGBITS CODE, 16 0;
    Dynamic ".dynamic" SHT_DYNAMIC DATA, 8 16;
    Got ".got" SHT_PROGBITS DATA, 8 0;
    GotPlt ".got.plt" SHT_PROGBITS DATA, 8 0;
    ReadOnlyCopies ".bss.rel.ro" SHT_NOBITS DATA, 1 0;
    ThreadCommons ".tbss" SHT_NOBITS DATA.with(elf::SHF_TLS), 1 0;
    Commons ".bss" SHT_NOBITS DATA, 1 0;
    Copies ".bss" SHT_NOBITS DATA, 1 0;
    LargeCommons ".lbss" SHT_NOBITS DATA.with(elf::SHF_X86_64_LARGE), 1 0;
    Comment ".comment" SHT_PROGBITS elf::SHF_MERGE.with(elf::SHF_STRINGS), 1 1;
    StackNote ".note.GNU-stack" SHT_PROGBITS NONE, 1 0;
    RelroPadding ".relro_padding" SHT_NOBITS DATA, 1 0;
    GdbIndex ".gdb_index" SHT_PROGBITS NONE, 4 0;
    Symbols ".symtab" SHT_SYMTAB NONE, 8 24;
    SymbolSectionIndexes ".symtab_shndx" SHT_SYMTAB_SHNDX NONE, 4 4;
    SectionNames ".shstrtab" SHT_STRTAB NONE, 1 0;
    Strings ".strtab" SHT_STRTAB NONE, 1 0;
}

impl SyntheticSection {
    /// The name of its output section.
    pub fn name(self, options: &Options) -> &'static [u8] {
        match self {
            Self::DynamicRelocations if options.dynamic.implicit_addends => b".rel.dyn",
            Self::PltRelocations if options.dynamic.implicit_addends => b".rel.plt",
            _ => self.usual().0.as_bytes(),
        }
    }

    /// The type, flags and alignment of its output section.
    pub fn attributes(self, options: &Options) -> SectionAttributes {
        let (_, mut attributes) = self.usual();
        match self {
            Self::DynamicRelocations | Self::PltRelocations if options.dynamic.implicit_addends => {
                attributes.kind = elf::SHT_REL;
                attributes.entry_size = 16;
            }
            Self::Dynamic if options.dynamic.read_only => attributes.flags = SHF_ALLOC,
            Self::StackNote if options.layout.stack == Stack::Executable => attributes.flags = elf::SHF_EXECINSTR,
            _ => {}
        }
        attributes
    }

    /// The section that its `sh_link` names.
    pub fn link(self) -> Option<Self> {
        match self {
            Self::DynamicSymbols | Self::VersionDefinitions | Self::VersionNeeds | Self::Dynamic => {
                Some(Self::DynamicStrings)
            }
            Self::SymbolVersions | Self::GnuHash | Self::SysvHash | Self::DynamicRelocations | Self::PltRelocations => {
                Some(Self::DynamicSymbols)
            }
            Self::Symbols => Some(Self::Strings),
            Self::SymbolSectionIndexes => Some(Self::Symbols),
            _ => None,
        }
    }

    /// Whether the output still works if a script discards it.
    pub fn is_optional(self) -> bool {
        use SyntheticSection::*;
        matches!(
            self,
            Interpreter
                | BuildId
                | Package
                | Properties
                | GnuHash
                | SysvHash
                | EhFrameHeader
                | EhFrame
                | Comment
                | StackNote
        )
    }

    /// Whether it serves the dynamic loader alone, and is no list of relocations.
    pub fn is_loader_table(self) -> bool {
        use SyntheticSection::*;
        matches!(self, Dynamic | DynamicSymbols | DynamicStrings | SymbolVersions | VersionDefinitions)
    }

    /// Whether it can hold the address of something in the tail.
    pub fn may_point_anywhere(self) -> bool {
        matches!(self, Self::DynamicSymbols | Self::DynamicRelocations | Self::Got)
    }
}

/// The header fields that come from the members.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SectionAttributes {
    pub kind: SectionType,
    pub flags: SectionFlags,
    pub alignment: u64,
    pub entry_size: u64,
}

impl SectionAttributes {
    #[inline]
    pub fn join(self, other: Self) -> Self {
        // These say something of every byte, so they last only if all members agree.
        let unanimous = elf::SHF_MERGE | elf::SHF_STRINGS | elf::SHF_EXCLUDE;
        let is_alike = self.entry_size == other.entry_size;
        let agreed = self.flags & other.flags & if is_alike { unanimous } else { elf::SHF_EXCLUDE };
        Self {
            kind: if self.kind == other.kind { self.kind } else { elf::SHT_PROGBITS },
            flags: (self.flags | other.flags).without(unanimous) | agreed,
            alignment: self.alignment.max(other.alignment),
            entry_size: if is_alike { self.entry_size } else { 0 },
        }
    }
}

/// How many entries of a synthetic section make one part.
pub(crate) const PART_ENTRIES: usize = 8192;
