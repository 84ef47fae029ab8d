//! A parsed command line: the link that it describes, and the settings of the process around it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use offld_amdgpu::Internalize;
use offld_linker::options::Name;
use offld_linker::{Diagnostics, Options, Request, Search};

/// A parsed command line.
#[derive(Debug)]
pub(crate) struct Invocation {
    pub command: LinkCommand,
    pub settings: Settings,
    /// The version scripts, symbol lists and the like that were read.
    pub text_files: Vec<PathBuf>,
    /// What is wrong with the command line. `settings` say how to print it.
    pub diagnostics: Diagnostics,
}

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
    pub build_id: bool,
    pub kpack: KpackOptions,
    pub internalize: Option<Internalize>,
    pub exports: Vec<Name>,
    pub gc: bool,
    pub lto: LtoMode,
    pub partitions: Option<usize>,
    pub cache_directory: Option<PathBuf>,
    pub cache_size: Option<u64>,
    pub jobs: Option<usize>,
    pub memory: Option<u64>,
    pub linker_arguments: Vec<OsString>,
    pub triple_arguments: Vec<TripleArgument>,
}

/// `--offload-lto`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum LtoMode {
    #[default]
    Full,
    Split,
    Unit,
}

impl OffloadOptions {
    /// The words of `triple_arguments`, as a command line for each triple.
    pub fn lines_by_triple(&self) -> BTreeMap<&str, Vec<OsString>> {
        let mut lines: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for argument in &self.triple_arguments {
            lines.entry(&argument.triple[..]).or_default().push(argument.word.clone());
        }
        lines
    }
}

/// The `--offload-kpack-*` options.
#[derive(Clone, Debug, Default)]
pub(crate) struct KpackOptions {
    pub directory: Option<PathBuf>,
    pub name: Option<String>,
    pub search_paths: Vec<String>,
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
    pub thin_index: ThinIndexOptions,
    pub distribution: Distribution,
    /// Whether clang has run device links as steps of their own, which followed `distribution`.
    pub has_distributed_steps: bool,
}

/// The options that send code generation to other machines.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Distribution {
    /// `--offload-distributor`. Its compiler is also that of `server`.
    pub devices: Distributor,
    pub server: RemoteServer,
    /// `--thinlto-distributor`.
    pub thin_lto: Distributor,
}

impl Distribution {
    pub fn is_for_devices(&self) -> bool {
        self.devices.program.is_some() || self.server.url.is_some()
    }
}

/// A program that runs the jobs of a DTLTO job file, and the compiler in them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Distributor {
    pub program: Option<PathBuf>,
    pub arguments: Vec<OsString>,
    pub compiler: Option<PathBuf>,
    /// The compiler's first arguments, and its last shared ones.
    pub leading_arguments: Vec<OsString>,
    pub compiler_arguments: Vec<OsString>,
}

/// `--offload-remote` and its companions.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct RemoteServer {
    pub url: Option<String>,
    /// Each is `KEY=VALUE`.
    pub properties: Vec<String>,
    pub client: Option<PathBuf>,
    pub client_arguments: Vec<OsString>,
    /// In seconds.
    pub timeout: Option<u64>,
    pub queue_timeout: Option<u64>,
    pub job_timeout: Option<u64>,
}

/// The files for a build that runs ThinLTO's compilers itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct ThinIndexOptions {
    /// `--thinlto-index-only`: the link writes them, and no output.
    pub is_whole_link: bool,
    /// `--thinlto-emit-index-files`: it writes them beside its output.
    pub is_beside_link: bool,
    /// The value of `--thinlto-index-only`.
    pub object_list: Option<PathBuf>,
    /// `--thinlto-emit-imports-files`.
    pub has_imports: bool,
    /// The parts of `--thinlto-prefix-replace`.
    pub old_prefix: String,
    pub new_prefix: String,
    pub object_prefix: Option<String>,
    /// The parts of `--thinlto-object-suffix-replace`.
    pub old_suffix: String,
    pub new_suffix: String,
}

impl ThinIndexOptions {
    pub fn is_wanted(&self) -> bool {
        self.is_whole_link || self.is_beside_link
    }
}

/// The options that do not change the output's bytes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    /// What to print instead of linking, or before it.
    pub query: Option<Query>,
    /// The last `-m`, if offld does not link for it.
    pub other_emulation: Option<String>,
    pub no_fork: bool,
    pub update_in_place: bool,
    pub style: MessageStyle,
    /// Where listings go. `-` is standard output.
    pub map: Option<PathBuf>,
    pub why_extract: Option<PathBuf>,
    pub archive_statistics: Option<PathBuf>,
    pub collected: Option<PathBuf>,
    pub dependency_file: Option<PathBuf>,
    /// An empty path stands for one beside the output.
    pub reproduce: Option<PathBuf>,
    /// An empty path stands for one beside the output.
    pub time_trace: Option<PathBuf>,
    /// In microseconds.
    pub time_trace_granularity: u64,
    /// `--stats`.
    pub statistics: bool,
}

/// A question about the linker itself. Of several, the greatest is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Query {
    /// `-v`: the link goes on, if there is anything to link.
    Banner,
    /// `-V`: the same, with the emulations.
    Emulations,
    /// `--verbose` as GNU ld: the same, with a default script.
    Script,
    /// `--print-output-format`: the link goes on too.
    OutputFormat,
    Version,
    Sysroot,
    Help,
}

/// How errors and warnings are printed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MessageStyle {
    /// `None` colours them on a terminal.
    pub colour: Option<bool>,
    /// 0 is no limit.
    pub error_limit: usize,
    pub no_warnings: bool,
}

impl Default for MessageStyle {
    fn default() -> Self {
        Self { colour: None, error_limit: 20, no_warnings: false }
    }
}
