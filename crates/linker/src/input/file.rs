//! An input file once it is parsed.
//!
//! Headers, symbols and strings stay in the input. What resolution needs of a global symbol is copied into a
//! small [`GlobalSymbol`], so that the serial part of the link reads nothing else.

use crate::base::dedupe::StringBatch;
use crate::base::elf::{self, Sym, SymbolFields, Visibility};
use crate::base::input::Input;
use crate::bitcode::bitcode_identity;
use crate::elf_file::{ObjectFile, SharedFile};

pub(crate) struct InputFile<'a> {
    pub input: Input<'a>,
    pub format: FileFormat<'a>,
    /// Empty unless the format is [`FileFormat::Object`].
    pub object: ObjectFile<'a>,
    /// The global symbols, and after them the group signatures that are not among those.
    pub globals: Vec<GlobalSymbol>,
    /// For each COMDAT group, the index of its signature in `globals`.
    pub signatures: Vec<u32>,
}

pub(crate) enum FileFormat<'a> {
    /// The command line and the scripts.
    Internal(Vec<&'a [u8]>),
    Object,
    Library(Box<SharedFile<'a>>),
    Bitcode(Vec<BytecodeSymbol<'a>>),
    GccBytecode(Vec<BytecodeSymbol<'a>>),
    /// An empty file, or an archive member that is of no use.
    Ignored,
}

pub(crate) struct BytecodeSymbol<'a> {
    pub(super) name: &'a [u8],
    pub(super) common_size: u64,
}

/// One file's use of a global name.
#[derive(Clone, Copy)]
pub(crate) struct GlobalSymbol {
    /// The length of the name that it is resolved by: without `@@VERSION`, but with `@VERSION`.
    pub length: u32,
    /// One more than the index in `signatures` of the group that defines it, or 0.
    pub group: u32,
    pub class: SymbolClass,
    pub visibility: Visibility,
    pub has_version: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SymbolClass {
    Undefined,
    WeakUndefined,
    Defined,
    WeakDefined,
    /// `STB_GNU_UNIQUE`.
    Unique,
    Common,
    /// A library's definition under a version that is not its default.
    OldVersion,
    /// Only a name: a group signature, or one that an option mentions.
    Mention,
}

impl SymbolClass {
    pub fn is_definition(self) -> bool {
        matches!(self, Self::Defined | Self::WeakDefined | Self::Unique | Self::Common)
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Self::Undefined | Self::WeakUndefined)
    }
}

impl GlobalSymbol {
    /// `text` is the name and whatever follows it in a string table.
    #[inline]
    pub(super) fn new(text: &[u8], class: SymbolClass, visibility: Visibility, batch: &mut StringBatch) -> Self {
        let mut length = memchr::memchr2(0, b'@', text).unwrap_or(text.len());
        let has_version = text.get(length) == Some(&b'@');
        if has_version && text.get(length + 1) != Some(&b'@') {
            length = elf::string_at(text, 0).len();
        }
        batch.add(&text[..length], 0);
        Self { length: length as u32, group: 0, class, visibility, has_version }
    }
}

impl<'a> InputFile<'a> {
    pub(super) fn new(input: Input<'a>, format: FileFormat<'a>) -> Self {
        Self { input, format, object: ObjectFile::default(), globals: Vec::new(), signatures: Vec::new() }
    }

    pub fn library(&self) -> Option<&SharedFile<'a>> {
        if let FileFormat::Library(library) = &self.format { Some(library) } else { None }
    }

    pub fn is_bytecode(&self) -> bool {
        matches!(self.format, FileFormat::Bitcode(_) | FileFormat::GccBytecode(_))
    }

    /// The name that `globals[index]` is resolved by.
    #[inline]
    pub fn global_name(&self, index: usize) -> &'a [u8] {
        &self.global_text(index)[..self.globals[index].length as usize]
    }

    /// The name of `globals[index]` as the file spells it, any version included.
    pub fn full_global_name(&self, index: usize) -> &'a [u8] {
        elf::string_at(self.global_text(index), 0)
    }

    #[inline]
    fn global_text(&self, index: usize) -> &'a [u8] {
        match &self.format {
            FileFormat::Object => self.object.global_text(index),
            FileFormat::Library(library) => library.global_text(index),
            FileFormat::Internal(names) => names[index],
            FileFormat::Bitcode(symbols) | FileFormat::GccBytecode(symbols) => symbols[index].name,
            FileFormat::Ignored => &[],
        }
    }

    /// The ELF symbol of `globals[index]`, if the file is ELF.
    #[inline]
    pub fn global_symbol(&self, index: usize) -> Option<&'a Sym> {
        match &self.format {
            FileFormat::Library(library) => library.symbols.get(index),
            _ => self.object.symbols.get(self.object.first_global + index),
        }
    }

    pub fn common_size(&self, index: usize) -> u64 {
        match &self.format {
            FileFormat::Bitcode(symbols) | FileFormat::GccBytecode(symbols) => symbols[index].common_size,
            _ => self.global_symbol(index).map_or(0, Sym::size),
        }
    }
}

/// The `e_machine` of an ELF file, or the one that a bitcode file's triple stands for.
pub fn machine_of(bytes: &[u8]) -> Option<u16> {
    if bytes.starts_with(&elf::ELFMAG) {
        return Some(u16::from_le_bytes(*bytes.get(18..)?.first_chunk()?));
    }
    let triple = bitcode_identity(bytes)?.triple;
    let machines = [("x86_64", elf::EM_X86_64), ("amdgcn", elf::EM_AMDGPU), ("amdgpu", elf::EM_AMDGPU)];
    machines.iter().find(|(prefix, _)| triple.starts_with(prefix.as_bytes())).map(|(_, machine)| machine.0)
}

pub(crate) fn is_shared_library(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG) && bytes.get(16..18) == Some(&elf::ET_DYN.0.to_le_bytes())
}
