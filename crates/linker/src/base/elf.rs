//! ELF64 little-endian records, which both targets use, with short accessors.

use object::{I64, Pod, U16, U32, U64};

pub(crate) use object::LittleEndian as LE;
pub(crate) use object::elf::*;

pub(crate) type SectionHeader = SectionHeader64<LE>;
pub(crate) type Sym = Sym64<LE>;
pub(crate) type Rela = Rela64<LE>;

pub(crate) const SHF_X86_64_LARGE: SectionFlags = SectionFlags(0x1000_0000);
pub(crate) const SHN_X86_64_LCOMMON: SymbolSection = SymbolSection(0xff02);
pub(crate) const SHT_LLVM_DEPENDENT_LIBRARIES: SectionType = SectionType(0x6fff_4c04);
pub(crate) const SHT_LLVM_ADDRSIG: SectionType = SectionType(0x6fff_4c03);
pub(crate) const SHT_LLVM_OFFLOADING: SectionType = SectionType(0x6fff_4c0b);
pub(crate) const SHT_LLVM_SYMPART: SectionType = SectionType(0x6fff_4c05);
pub(crate) const SHT_LLVM_CALL_GRAPH_PROFILE: SectionType = SectionType(0x6fff_4c09);

/// Accessors for section headers.
pub(crate) trait HeaderFields {
    fn kind(&self) -> SectionType;
    fn flags(&self) -> SectionFlags;
    fn has(&self, flags: SectionFlags) -> bool;
    fn size(&self) -> u64;
    fn link(&self) -> usize;
    fn info(&self) -> usize;
    fn entry_size(&self) -> u64;
    fn holds_relocations(&self) -> bool;
}

impl HeaderFields for SectionHeader {
    #[inline]
    fn kind(&self) -> SectionType {
        self.sh_type.get(LE)
    }

    #[inline]
    fn flags(&self) -> SectionFlags {
        self.sh_flags.get(LE)
    }

    #[inline]
    fn has(&self, flags: SectionFlags) -> bool {
        self.flags().0 & flags.0 != 0
    }

    #[inline]
    fn size(&self) -> u64 {
        self.sh_size.get(LE)
    }

    #[inline]
    fn link(&self) -> usize {
        self.sh_link.get(LE) as usize
    }

    #[inline]
    fn info(&self) -> usize {
        self.sh_info.get(LE) as usize
    }

    #[inline]
    fn entry_size(&self) -> u64 {
        self.sh_entsize.get(LE)
    }

    #[inline]
    fn holds_relocations(&self) -> bool {
        matches!(self.kind(), SHT_RELA | SHT_REL | SHT_CREL)
    }
}

/// Accessors for symbols.
pub(crate) trait SymbolFields {
    fn kind(&self) -> SymbolType;
    fn binding(&self) -> SymbolBind;
    fn visibility(&self) -> Visibility;
    fn raw_section(&self) -> SymbolSection;
    fn value(&self) -> u64;
    fn size(&self) -> u64;
}

impl SymbolFields for Sym {
    #[inline]
    fn kind(&self) -> SymbolType {
        SymbolType(self.st_info.0 & 15)
    }

    #[inline]
    fn binding(&self) -> SymbolBind {
        SymbolBind(self.st_info.0 >> 4)
    }

    #[inline]
    fn visibility(&self) -> Visibility {
        match self.st_other.0 & 3 {
            0 => Visibility::Default,
            1 => Visibility::Internal,
            2 => Visibility::Hidden,
            _ => Visibility::Protected,
        }
    }

    #[inline]
    fn raw_section(&self) -> SymbolSection {
        self.st_shndx.get(LE)
    }

    #[inline]
    fn value(&self) -> u64 {
        self.st_value.get(LE)
    }

    #[inline]
    fn size(&self) -> u64 {
        self.st_size.get(LE)
    }
}

/// Accessors for relocations.
pub(crate) trait RelocationFields {
    fn offset(&self) -> u64;
    fn kind(&self) -> u32;
    fn symbol(&self) -> usize;
    fn addend(&self) -> i64;
}

impl RelocationFields for Rela {
    #[inline]
    fn offset(&self) -> u64 {
        self.r_offset.get(LE)
    }

    #[inline]
    fn kind(&self) -> u32 {
        self.r_info.get(LE) as u32
    }

    #[inline]
    fn symbol(&self) -> usize {
        (self.r_info.get(LE) >> 32) as usize
    }

    #[inline]
    fn addend(&self) -> i64 {
        self.r_addend.get(LE)
    }
}

#[inline]
pub(crate) fn rela(offset: u64, kind: u32, symbol: u32, addend: i64) -> Rela {
    let info = u64::from(symbol) << 32 | u64::from(kind);
    Rela { r_offset: U64::new(LE, offset), r_info: U64::new(LE, info), r_addend: I64::new(LE, addend) }
}

/// A symbol with all fields zero but these.
pub(crate) fn blank_symbol(binding: SymbolBind, kind: SymbolType) -> Sym {
    Sym {
        st_name: U32::new(LE, 0),
        st_info: SymbolInfo::new(binding, kind),
        st_other: SymbolOther(0),
        st_shndx: U16::new(LE, SHN_UNDEF),
        st_value: U64::new(LE, 0),
        st_size: U64::new(LE, 0),
    }
}

/// The string that starts at `offset`. Out of range it is empty, and without a NUL it ends with the table.
#[inline]
pub(crate) fn string_at(table: &[u8], offset: usize) -> &[u8] {
    let rest = table.get(offset..).unwrap_or_default();
    &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
}

/// What follows `prefix` in a section's name. Most names differ in the byte after the dot, which is cheap to see.
#[inline]
pub(crate) fn strip_name<'n>(name: &'n [u8], prefix: &[u8]) -> Option<&'n [u8]> {
    if prefix.len() > 1 && name.get(1) != prefix.get(1) { None } else { name.strip_prefix(prefix) }
}

/// `bytes` as records, less any remainder.
#[inline]
pub(crate) fn records<T: Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

pub(crate) fn record_at<T: Pod>(bytes: &[u8], offset: usize) -> Option<&T> {
    records(bytes.get(offset..)?).first()
}

pub(crate) fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub(crate) fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Rounds up to a power of two. It wraps, since layout checks for absurd sizes in one place.
#[inline]
pub(crate) fn align_up(value: u64, alignment: u64) -> u64 {
    value.wrapping_add(alignment - 1) & !(alignment - 1)
}

/// A name for a message.
pub(crate) fn show(name: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(name)
}

/// Whether C can spell the name, which gives a section `__start_` and `__stop_` symbols.
pub(crate) fn is_c_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Fills a table from its start. The table was sized for exactly what is put in it.
pub(crate) struct Cursor<'b>(pub &'b mut [u8]);

impl Cursor<'_> {
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        let (head, rest) = std::mem::take(&mut self.0).split_at_mut(bytes.len());
        head.copy_from_slice(bytes);
        self.0 = rest;
    }

    #[inline]
    pub fn record<T: Pod>(&mut self, record: &T) {
        self.bytes(object::bytes_of(record));
    }

    #[inline]
    pub fn string(&mut self, text: &[u8]) {
        self.bytes(text);
        self.bytes(&[0]);
    }

    #[inline]
    pub fn u32(&mut self, value: u32) {
        self.bytes(&value.to_le_bytes());
    }

    #[inline]
    pub fn u64(&mut self, value: u64) {
        self.bytes(&value.to_le_bytes());
    }
}

/// The name of a symbol or section, or a glob over such names. ELF names need not be UTF-8.
pub type Name = Vec<u8>;

/// ELF visibility, ordered from the loosest to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    /// `STV_DEFAULT`.
    #[default]
    Default,
    /// `STV_PROTECTED`.
    Protected,
    /// `STV_HIDDEN`.
    Hidden,
    /// `STV_INTERNAL`.
    Internal,
}

/// Copies what `buffer` and `bytes` have in common, given where each starts.
#[inline]
pub(crate) fn copy_overlap(buffer: &mut [u8], buffer_start: u64, bytes: &[u8], bytes_start: u64) {
    let from = buffer_start.max(bytes_start);
    let to = (buffer_start + buffer.len() as u64).min(bytes_start + bytes.len() as u64);
    if from < to {
        let source = &bytes[(from - bytes_start) as usize..(to - bytes_start) as usize];
        buffer[(from - buffer_start) as usize..][..source.len()].copy_from_slice(source);
    }
}
