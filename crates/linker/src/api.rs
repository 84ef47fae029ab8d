//! The shape of the engine's interface.
#![allow(unused_variables, dead_code)]

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::options::{Name, Options, Visibility};
use crate::{Diagnostics, Input, InputFlags, Report, Result, Sink, Target};

fn missing<T>() -> Result<T> {
    Err(Diagnostics::error("the ELF engine is not built yet"))
}

/// Owns the maps and buffers that [`Input`]s borrow. It can be shared among threads.
#[derive(Default)]
pub struct Store {
    buffers: elsa::sync::FrozenVec<Vec<u8>>,
}

impl Store {
    /// Maps a file, and records its path.
    pub fn open(&self, path: &Path) -> io::Result<Input<'_>> {
        Ok(Input::new(path, self.keep(std::fs::read(path)?)))
    }

    /// Keeps bytes alive for as long as the store.
    pub fn keep(&self, bytes: Vec<u8>) -> &[u8] {
        self.buffers.push_get(bytes)
    }

    /// The paths of all files opened so far, sorted.
    pub fn paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Drops the pages of `bytes` from this process, if they are part of a mapped file. They stay readable.
    pub fn release(&self, bytes: &[u8]) {}
}

/// One item of the command line that names input.
#[derive(Clone, Debug)]
pub struct Request {
    /// What to read.
    pub source: Source,
    /// The flags in force at this place.
    pub flags: InputFlags,
    /// `-Bstatic` is in force.
    pub static_only: bool,
}

/// The ways to name input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Source {
    /// A file of any kind; one that is not binary is a linker script.
    File(PathBuf),
    /// What follows `-l`.
    Library(OsString),
    /// `-T`.
    Script(PathBuf),
    /// `--default-script`: read only if there is no `-T`.
    DefaultScript(PathBuf),
    /// A file after `--format=binary`.
    Binary(PathBuf),
    /// What follows `--defsym=`.
    Assignment(Name),
}

/// Where files are looked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Search {
    /// `-L`.
    pub directories: Vec<PathBuf>,
    /// `--sysroot`.
    pub sysroot: Option<PathBuf>,
    /// `--chroot`: put before every absolute path.
    pub chroot: Option<PathBuf>,
    /// `--remap-inputs`: a glob and the file to read instead.
    pub remap: Vec<(Name, PathBuf)>,
    /// `-nostdlib`: scripts add no directories.
    pub fixed_directories: bool,
    /// `--no-dependent-libraries`.
    pub no_dependent_libraries: bool,
}

/// Finds and maps the inputs, replaces archives by their members, and reads linker scripts into `options`.
/// A script's `OUTPUT` sets `options.output` if that is empty. Fat objects (offload bundles) come back as they are.
pub fn load<'a>(
    store: &'a Store,
    requests: &[Request],
    search: &Search,
    options: &mut Options,
) -> Result<Vec<Input<'a>>> {
    missing()
}

/// The members of an archive in memory, lazy unless it is a whole archive. Any other input comes back alone.
pub fn archive_members<'a>(input: &Input<'a>) -> Result<Vec<Input<'a>>> {
    missing()
}

/// The `e_machine` of an ELF file, or the one that a bitcode file's triple stands for.
pub fn machine_of(bytes: &[u8]) -> Option<u16> {
    None
}

/// Links `inputs`, in which no bitcode may be loaded, into `sink`.
pub fn link(target: &Target, options: &Options, inputs: &[Input<'_>], sink: &Sink) -> Result<Report> {
    resolve(options, inputs)?.link(target, sink)
}

/// Chooses archive members and definitions, and decides what is exported. Empty inputs are skipped.
pub fn resolve<'a>(options: &'a Options, inputs: &[Input<'a>]) -> Result<Resolved<'a>> {
    missing()
}

/// Like [`resolve`], for the inputs of [`Resolved::files`] after some were replaced or added, as LTO does.
/// A lazy input is loaded only for a name that no other input defines, so the earlier choices stand.
pub fn resolve_again<'a>(options: &'a Options, inputs: &[Input<'a>]) -> Result<Resolved<'a>> {
    missing()
}

/// A link whose symbols are resolved.
pub struct Resolved<'a>(&'a ());

/// Names one file of a [`Resolved`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(u32);

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// A relocatable ELF object.
    Object,
    /// A shared library.
    Shared,
    /// LLVM bitcode. For a fat LTO object that is used as such, `input` is its bitcode.
    Bitcode,
    /// An ELF object with GCC's LTO bytecode.
    GccBytecode,
}

/// One file of a resolved link.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileView<'a> {
    /// Its id.
    pub id: FileId,
    /// The input. `flags.lazy` is still set only if the file was not loaded.
    pub input: Input<'a>,
    /// What it holds.
    pub kind: FileKind,
    /// Whether it is an object with `SHF_EXCLUDE` sections of a type that unlinked device code has.
    pub has_excluded_payload: bool,
}

/// How a global name was resolved.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SymbolView<'a> {
    /// The name.
    pub name: &'a [u8],
    /// The file that defines it, and the symbol's index in that file's symbol table.
    pub definition: Option<(FileId, usize)>,
    /// Whether it goes in the dynamic symbol table.
    pub exported: bool,
    /// Whether anything but bitcode needs it: machine code, a script, an option.
    pub used_outside_bitcode: bool,
    /// Whether the linker changes what it means, by `--wrap` or an assignment, so that it must not be inlined.
    pub redefined: bool,
    /// The strictest visibility seen.
    pub visibility: Visibility,
}

/// What the symbol table of an LLVM bitcode file says about the whole file.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BitcodeIdentity<'a> {
    /// The version of the LLVM that wrote it, such as `22.1.8`.
    pub producer: &'a [u8],
    /// Its target triple.
    pub triple: &'a [u8],
}

/// The producer and triple of LLVM bitcode, if `bytes` is such a file and has a symbol table.
pub fn bitcode_identity(bytes: &[u8]) -> Option<BitcodeIdentity<'_>> {
    None
}

/// Names one `.hip_fatbin` input section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TailId(u32);

/// A `.hip_fatbin` section of a loaded object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TailSection<'a> {
    /// Its id.
    pub id: TailId,
    /// The object that it is in.
    pub input: Input<'a>,
    /// Its contents.
    pub bytes: &'a [u8],
    /// The offsets that the pointers of `.hipFatBinSegment`, in any object, lead to; ascending, without repeats.
    pub entries: Vec<u64>,
    /// The offsets that symbols and all other relocations of its object lead to; ascending, without repeats.
    pub other_references: Vec<u64>,
}

/// New contents for a tail section.
#[derive(Clone, Debug)]
pub struct Payload<'a> {
    /// The section to replace.
    pub id: TailId,
    /// A power of two, at most 4096.
    pub alignment: u64,
    /// The contents, piece by piece. Slices of the section's own object are copied by the kernel.
    pub pieces: Vec<Cow<'a, [u8]>>,
    /// Pairs of an old and a new offset, ascending. Any other offset keeps its distance from the pair before it.
    pub moves: Vec<(u64, u64)>,
}

/// Which sections the roots of a link reach.
pub struct Reach(());

impl Reach {
    /// Whether the section with this ELF index is reached.
    pub fn contains(&self, file: FileId, section: usize) -> bool {
        true
    }
}

/// A link that is written, apart from the tail and what depends on it.
pub struct Emitted<'a>(&'a ());

impl<'a> Resolved<'a> {
    /// All files in link order: a loaded member stands where it was extracted.
    pub fn files(&self) -> Vec<FileView<'a>> {
        Vec::new()
    }

    /// Looks up a global name.
    pub fn symbol(&self, name: &[u8]) -> Option<SymbolView<'a>> {
        None
    }

    /// The global symbols of a file, defined or not, each with its index in the file's symbol table.
    pub fn symbols_of(&self, file: FileId) -> Vec<(usize, SymbolView<'a>)> {
        Vec::new()
    }

    /// The names that loaded files refer to and nothing defines, in order of first use.
    pub fn undefined(&self) -> Vec<&'a [u8]> {
        Vec::new()
    }

    /// Whether a section, by its ELF index, is in a COMDAT group that another file won.
    pub fn is_discarded(&self, file: FileId, section: usize) -> bool {
        false
    }

    /// What `--gc-sections` would keep if it did not follow the relocations for which
    /// `ignore(file, section index, offset)` holds.
    pub fn reach(&self, ignore: &(dyn Fn(FileId, usize, u64) -> bool + Sync)) -> Result<Reach> {
        missing()
    }

    /// The `.hip_fatbin` sections of the loaded objects, in link order. Their contents are not touched.
    pub fn tail_sections(&self) -> Result<Vec<TailSection<'a>>> {
        missing()
    }

    /// Writes the whole output, with the tail as it is in the inputs.
    pub fn link(&self, target: &Target, sink: &Sink) -> Result<Report> {
        missing()
    }

    /// Writes all that does not depend on the tail. Run it beside the work that makes the payloads.
    pub fn emit<'r>(&'r self, target: &'r Target, sink: &'r Sink) -> Result<Emitted<'r>> {
        missing()
    }
}

impl Emitted<'_> {
    /// Completes the output. Tail sections without a payload are copied as they are.
    pub fn finish(self, payloads: &[Payload<'_>]) -> Result<Report> {
        missing()
    }
}

/// The x86-64 target.
pub const X86_64: Target = Target {
    name: "elf_x86_64",
    machine: 62,
    flags: 0,
    os_abi: 0,
    abi_version: 0,
    code_filler: [0xcc; 4],
    relocations: &[],
    relative: 8,
    absolute: 1,
    got_slot: 6,
};

/// A shell-style pattern over names: `*`, `?`, `[a-z]`, `[!a-z]` and `\` escapes.
#[derive(Clone, Debug)]
pub struct Glob(Name);

impl Glob {
    /// Compiles a pattern.
    pub fn new(pattern: &[u8]) -> Self {
        Self(pattern.to_vec())
    }

    /// Whether all of `name` matches.
    pub fn matches(&self, name: &[u8]) -> bool {
        self.0 == name
    }
}

/// The contents of a text file without a byte order mark, with UTF-16 turned into UTF-8.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, [u8]> {
    Cow::Borrowed(bytes)
}
