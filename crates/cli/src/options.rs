//! A parsed link command: what the argument parser hands to the pipeline.

use std::ffi::OsString;
use std::path::PathBuf;

use offld_amdgpu::Internalize;
use offld_linker::options::Name;
use offld_linker::{Options, Request, Search};

/// All that decides the bytes of one link.
#[derive(Clone, Debug, Default)]
pub(crate) struct LinkCommand {
    /// `e_machine`, if `-m` states it.
    pub machine: Option<u16>,
    pub requests: Vec<Request>,
    /// Whether `--whole-archive` is in force at the end of the line, and so for inputs that are added there.
    pub ends_in_whole_archive: bool,
    pub search: Search,
    pub options: Options,
    pub offload: OffloadOptions,
    pub lto: LtoOptions,
    /// `--threads`.
    pub threads: Option<usize>,
    /// `--verbose`.
    pub verbose: bool,
}

/// The `--offload-*` options.
#[derive(Clone, Debug, Default)]
pub(crate) struct OffloadOptions {
    /// `None` leaves new bundles plain and finished ones untouched.
    pub compress: Option<bool>,
    pub compression_level: Option<i32>,
    pub bundle_version: Option<u16>,
    /// Target ids; empty means all.
    pub architectures: Vec<String>,
    /// `--offload-archive-arch`.
    pub archive_architectures: Vec<String>,
    pub strip_debug: bool,
    pub debug_directory: Option<PathBuf>,
    pub internalize: Option<Internalize>,
    pub exports: Vec<Name>,
    pub gc: bool,
    /// `--offload-lto=unit`.
    pub unit_lto: bool,
    pub cache_directory: Option<PathBuf>,
    pub cache_size: Option<u64>,
    pub jobs: Option<usize>,
    pub memory: Option<u64>,
    pub linker_arguments: Vec<OsString>,
    pub triple_arguments: Vec<TripleArgument>,
}

/// `--offload-triple-linker-arg`.
#[derive(Clone, Debug)]
pub(crate) struct TripleArgument {
    pub triple: String,
    pub word: OsString,
}

/// The options for generating code from bitcode.
#[derive(Clone, Debug, Default)]
pub(crate) struct LtoOptions {
    /// `--llvm-dir`.
    pub llvm_directory: Option<PathBuf>,
    /// `-plugin`.
    pub plugin: Option<PathBuf>,
    /// `--lto-O`, `-plugin-opt=O`.
    pub level: Option<u8>,
    /// `--lto-CGO`.
    pub code_generation_level: Option<u8>,
    /// `--lto-obj-path`, `-plugin-opt=obj-path=`.
    pub object_path: Option<PathBuf>,
    /// A device link's output goes into a bundle, so it must be a code object even if bitcode or assembly is asked for.
    pub is_for_bundle: bool,
    /// `--no-warnings`, which a generator that prints its own must be told.
    pub no_warnings: bool,
    /// Every other `-plugin-opt`, in order. lld's own spellings (`--lto-partitions`, `-mllvm`, `--thinlto-jobs`
    /// and so on) are here as `LLVMgold.so` spells them.
    pub plugin_options: Vec<OsString>,
}
