//! The parse pass: inputs in, symbol tables and group signatures out. Each file is parsed alone.
//!
//! Headers, symbols and strings stay in the input. What resolution needs of a global symbol is copied into a
//! small [`Global`], so that the serial part of the link reads nothing else.

mod bitcode;
mod gcc_bytecode;
mod object;
mod shared;
mod table;
mod unpack;

use rayon::prelude::*;

pub use self::bitcode::{BitcodeIdentity, bitcode_identity};
pub(crate) use self::object::{Group, Object, dependent_libraries};
pub(crate) use self::shared::Library;
pub(crate) use self::unpack::decode_relocations;
use crate::dedupe::{Batch, SortedBatch};
use crate::diagnostics::{Diagnostics, Result};
use crate::elf::{self, Sym};
use crate::ids::{FileId, IdVec};
use crate::input::Input;
use crate::options::{Options, Visibility};
use crate::parallel::{runs_by_weight, task};

/// What is wrong with a file. The caller adds its name.
pub(crate) type Parsed<T> = std::result::Result<T, String>;

/// Joins a file's name and what is wrong with it. A cause about one section starts with `(NAME)`.
pub(crate) fn blame(input: &Input<'_>, cause: &str) -> String {
    format!("{}:{}{cause}", input.name, if cause.starts_with('(') { "" } else { " " })
}

pub(crate) struct File<'a> {
    pub input: Input<'a>,
    pub format: Format<'a>,
    /// Empty unless the format is [`Format::Object`].
    pub object: Object<'a>,
    /// The global symbols, and after them the group signatures that are not among those.
    pub globals: Vec<Global>,
    /// For each COMDAT group, the index of its signature in `globals`.
    pub signatures: Vec<u32>,
}

pub(crate) enum Format<'a> {
    /// The command line and the scripts.
    Internal(Vec<&'a [u8]>),
    Object,
    Library(Box<Library<'a>>),
    Bitcode(Vec<BytecodeSymbol<'a>>),
    GccBytecode(Vec<BytecodeSymbol<'a>>),
    /// An empty file, or an archive member that is of no use.
    Ignored,
}

pub(crate) struct BytecodeSymbol<'a> {
    name: &'a [u8],
    common_size: u64,
}

/// One file's use of a global name.
#[derive(Clone, Copy)]
pub(crate) struct Global {
    /// The length of the name that it is resolved by: without `@@VERSION`, but with `@VERSION`.
    pub length: u32,
    /// One more than the index in `signatures` of the group that defines it, or 0.
    pub group: u32,
    pub class: Class,
    pub visibility: Visibility,
    pub has_version: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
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

impl Class {
    pub fn is_definition(self) -> bool {
        matches!(self, Self::Defined | Self::WeakDefined | Self::Unique | Self::Common)
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Self::Undefined | Self::WeakUndefined)
    }
}

impl Global {
    /// `text` is the name and whatever follows it in a string table.
    #[inline]
    fn new(text: &[u8], class: Class, visibility: Visibility, batch: &mut Batch) -> Self {
        let mut length = memchr::memchr2(0, b'@', text).unwrap_or(text.len());
        let has_version = text.get(length) == Some(&b'@');
        if has_version && text.get(length + 1) != Some(&b'@') {
            length = elf::string_at(text, 0).len();
        }
        batch.add(&text[..length], 0);
        Self { length: length as u32, group: 0, class, visibility, has_version }
    }
}

impl<'a> File<'a> {
    fn new(input: Input<'a>, format: Format<'a>) -> Self {
        Self { input, format, object: Object::default(), globals: Vec::new(), signatures: Vec::new() }
    }

    pub fn library(&self) -> Option<&Library<'a>> {
        if let Format::Library(library) = &self.format { Some(library) } else { None }
    }

    pub fn is_bytecode(&self) -> bool {
        matches!(self.format, Format::Bitcode(_) | Format::GccBytecode(_))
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
            Format::Object => self.object.global_text(index),
            Format::Library(library) => library.global_text(index),
            Format::Internal(names) => names[index],
            Format::Bitcode(symbols) | Format::GccBytecode(symbols) => symbols[index].name,
            Format::Ignored => &[],
        }
    }

    /// The ELF symbol of `globals[index]`, if the file is ELF.
    #[inline]
    pub fn global_symbol(&self, index: usize) -> Option<&'a Sym> {
        match &self.format {
            Format::Library(library) => library.symbols.get(index),
            _ => self.object.symbols.get(self.object.first_global + index),
        }
    }

    pub fn common_size(&self, index: usize) -> u64 {
        match &self.format {
            Format::Bitcode(symbols) | Format::GccBytecode(symbols) => symbols[index].common_size,
            _ => self.global_symbol(index).map_or(0, elf::SymbolFields::size),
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

/// Parses all inputs, after an internal file that mentions `internal_names`.
/// The batches hold one fingerprint for each [`Global`], in order.
pub(crate) fn parse<'a>(
    options: &Options,
    internal_names: Vec<&'a [u8]>,
    inputs: &[Input<'a>],
    diagnostics: &mut Diagnostics,
) -> Result<(IdVec<FileId, File<'a>>, Vec<SortedBatch>)> {
    let _span = tracing::info_span!("parse").entered();
    let mut batch = Batch::default();
    let globals = internal_names.iter().map(|name| Global::new(name, Class::Mention, Visibility::Default, &mut batch));
    let globals = globals.collect();
    let mut files = Vec::with_capacity(inputs.len() + 1);
    files.push(File { globals, ..File::new(Input::new("<internal>", &[]), Format::Internal(internal_names)) });
    let mut batches = vec![batch.finish()];

    let runs = runs_by_weight(inputs.len(), 2 << 20, |index| inputs[index].bytes.len() + 4096);
    let parse_run = |batch: &mut Batch, run| {
        let _span = task();
        let mut diagnostics = Diagnostics::default();
        let inputs: &[Input<'a>] = &inputs[run];
        let files: Vec<_> =
            inputs.iter().map(|input| parse_or_report(options, input, batch, &mut diagnostics)).collect();
        (files, batch.finish(), diagnostics)
    };
    for (run, batch, found) in runs.into_par_iter().map_init(Batch::default, parse_run).collect::<Vec<_>>() {
        files.extend(run);
        batches.push(batch);
        diagnostics.append(found);
    }
    diagnostics.check()?;
    Ok((files.into(), batches))
}

fn parse_or_report<'a>(options: &Options, input: &Input<'a>, batch: &mut Batch, found: &mut Diagnostics) -> File<'a> {
    let is_member = input.name.member.is_some();
    let is_elf = input.bytes.starts_with(&elf::ELFMAG);
    let parsed = if input.bytes.is_empty() || input.name.member.as_deref() == Some(b"__.LIBDEP") {
        Ok(None)
    } else if bitcode::is_bitcode(input.bytes) {
        bitcode::parse(input.clone(), batch).map(Some)
    } else if is_member && input.flags.lazy && (!is_elf || is_shared_library(input.bytes)) {
        let member = elf::show(input.name.member.as_deref().unwrap_or_default());
        let path = input.name.path.display();
        found.add_warning(format!("{path}: archive member '{member}' is neither ET_REL nor LLVM bitcode"));
        Ok(None)
    } else if is_shared_library(input.bytes) && !input.flags.just_symbols {
        shared::parse(input, batch).map(Some)
    } else if is_elf || input.bytes[0] == 0x7f {
        object::parse(options, input, batch).map(Some)
    } else {
        Err("unknown file type: not an object, library or bitcode file".to_owned())
    };
    let file = parsed.unwrap_or_else(|cause| {
        found.add_error(blame(input, &cause));
        None
    });
    file.unwrap_or_else(|| File::new(input.clone(), Format::Ignored))
}
