//! What a link is asked to do. Fields are named after lld's options, and their defaults are lld's.

use std::borrow::Cow;
use std::path::PathBuf;

use crate::base::demangle::demangle;
pub use crate::base::diagnostics::Policy;
use crate::base::diagnostics::{Diagnostics, Result, Severity};
pub use crate::base::elf::{Name, Visibility};
pub use crate::base::text::Text;
use crate::script::Script;
pub use crate::script::SortKey;

/// Everything that shapes a link, apart from its inputs and its target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whose rules hold where lld's and GNU ld's differ, and no option chooses.
    pub flavor: Flavor,
    /// `-shared`, `-pie`, `-r`.
    pub kind: OutputKind,
    /// `-o`. Only its file name is used, for the base version of a library without a soname.
    pub output: PathBuf,
    /// Which symbols exist and which are exported.
    pub symbols: SymbolOptions,
    /// Which sections are kept, and in what order.
    pub sections: SectionOptions,
    /// Addresses and segments.
    pub layout: LayoutOptions,
    /// What the dynamic loader is told.
    pub dynamic: DynamicOptions,
    /// What is checked, and how severely.
    pub checks: CheckOptions,
    /// Which listings the [`Report`](crate::Report) holds.
    pub listings: ListingOptions,
    /// The linker scripts and `--defsym` assignments that [`load`](crate::load) read.
    pub(crate) script: Script,
    /// Leaves the link's memory allocated, for a process that is about to exit and need not wait for it to be freed.
    pub skip_teardown: bool,
    /// `--no-mmap-output-file`.
    pub no_mapped_output: bool,
}

/// The linker that a link acts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    /// lld.
    #[default]
    Lld,
    /// GNU ld, wherever lld's rule would fail the link or change what the program does.
    Gnu,
}

/// The kind of file to write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputKind {
    /// A program at a fixed address.
    #[default]
    Executable,
    /// `-pie`.
    PositionIndependent,
    /// `-shared`.
    Shared,
    /// `-r`.
    Relocatable,
}

/// Options about symbols.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SymbolOptions {
    /// `-e`: a symbol or a number.
    pub entry: Option<Name>,
    /// `--init`; `_init` if absent.
    pub init: Option<Name>,
    /// `--fini`; `_fini` if absent.
    pub fini: Option<Name>,
    /// `-u`.
    pub undefined: Vec<Name>,
    /// `--undefined-glob`.
    pub undefined_globs: Vec<Name>,
    /// `--require-defined`.
    pub required: Vec<Name>,
    /// `--wrap`.
    pub wrap: Vec<Name>,
    /// `-E`.
    pub export_dynamic: bool,
    /// `--export-dynamic-symbol`.
    pub export_globs: Vec<Name>,
    /// `--export-dynamic-symbol-list`.
    pub export_lists: Vec<Text>,
    /// `--dynamic-list`.
    pub dynamic_lists: Vec<Text>,
    /// `--dynamic-list-data`.
    pub lists_all_data: bool,
    /// `--version-script`.
    pub version_scripts: Vec<Text>,
    /// `--default-symver`.
    pub default_version: bool,
    /// `--exclude-libs`: file names of archives, or `ALL`.
    pub exclude_libs: Vec<Name>,
    /// `-Bsymbolic` and its kin.
    pub symbolic: Symbolic,
    /// `--allow-multiple-definition`, `-z muldefs`.
    pub allow_multiple_definition: bool,
    /// `--fortran-common`.
    pub fortran_common: bool,
    /// `-d`: `-r` gives common symbols their space too.
    pub define_commons: bool,
    /// `--sort-common`.
    pub common_order: Option<CommonOrder>,
    /// `--no-gnu-unique`.
    pub no_gnu_unique: bool,
    /// `-x`, `-X`, `--discard-none`.
    pub discard: Discard,
    /// `--retain-symbols-file`.
    pub retain: Option<Text>,
    /// `-z dynamic-undefined-weak` and its negation; if absent, the kind of output decides.
    pub dynamic_undefined_weak: Option<bool>,
    /// `-z start-stop-visibility`.
    pub start_stop_visibility: Option<Visibility>,
    /// `--fat-lto-objects`.
    pub fat_lto_objects: bool,
    /// Set when `-plugin` names GCC's, so that objects with both GCC bytecode and code count as bytecode.
    pub gcc_plugin: bool,
}

/// The order of common symbols, by alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommonOrder {
    /// The smallest first.
    Ascending,
    /// The largest first.
    Descending,
}

/// Which definitions of a shared library bind within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Symbolic {
    /// `-Bno-symbolic`.
    #[default]
    None,
    /// `-Bsymbolic`.
    All,
    /// `-Bsymbolic-functions`.
    Functions,
    /// `-Bsymbolic-non-weak`.
    NonWeak,
    /// `-Bsymbolic-non-weak-functions`.
    NonWeakFunctions,
}

/// Which local symbols are left out of `.symtab`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Discard {
    /// `.L` symbols in mergeable sections.
    #[default]
    Default,
    /// `--discard-none`.
    None,
    /// `-X`: all `.L` symbols.
    Temporary,
    /// `-x`.
    All,
}

/// Options about sections.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SectionOptions {
    /// `--gc-sections`.
    pub gc: bool,
    /// `--gc-keep-exported`.
    pub keep_visible: bool,
    /// `-z nostart-stop-gc`.
    pub keep_start_stop: bool,
    /// `--icf`.
    pub icf: Icf,
    /// `--keep-unique`.
    pub keep_unique: Vec<Name>,
    /// `--ignore-data-address-equality`.
    pub ignore_data_address_equality: bool,
    /// `-S`, `-s`.
    pub strip: Strip,
    /// `-O`; 1 if absent. 0 leaves mergeable sections unmerged, and 2 also merges the tails of strings.
    pub optimize: Option<u32>,
    /// `--emit-relocs`.
    pub emit_relocations: bool,
    /// `--eh-frame-hdr`.
    pub eh_frame_header: bool,
    /// `--gdb-index`.
    pub gdb_index: bool,
    /// `--debug-names`.
    pub debug_names: bool,
    /// `--build-id`.
    pub build_id: BuildId,
    /// `--package-metadata`, percent escapes decoded.
    pub package_metadata: Option<Vec<u8>>,
    /// `--compress-debug-sections` (as the glob `.debug_*`) and `--compress-sections`. The last match wins.
    pub compress: Vec<CompressRule>,
    /// `--symbol-ordering-file`.
    pub symbol_order: Option<Text>,
    /// `--call-graph-ordering-file`, which takes the place of the profiles in the objects.
    pub call_graph: Option<Text>,
    /// `--call-graph-profile-sort=none`.
    pub no_call_graph_sort: bool,
    /// `--shuffle-sections`: a glob and a seed, where -1 reverses.
    pub shuffle: Vec<(Name, i64)>,
    /// `--sort-section`.
    pub sort: Option<SortKey>,
    /// `--unique`.
    pub unique: bool,
    /// `--force-group-allocation`.
    pub force_group_allocation: bool,
    /// `-z keep-text-section-prefix`.
    pub keep_text_prefix: bool,
    /// `-z keep-data-section-prefix`.
    pub keep_data_prefix: bool,
    /// `-z retpolineplt`.
    pub retpoline_plt: bool,
    /// `--split-stack-adjust-size`; 16 KiB if absent.
    pub split_stack_margin: Option<u32>,
    /// `-z dead-reloc-in-nonalloc`: a glob and a value. The last match wins.
    pub tombstones: Vec<(Name, u64)>,
    /// `--no-relax`.
    pub no_relax: bool,
    /// `-z force-ibt`.
    pub force_ibt: bool,
    /// `-z shstk`.
    pub force_shadow_stack: bool,
    /// GNU ld's keywords for `.note.gnu.property`.
    pub properties: PropertyOptions,
}

/// What `.note.gnu.property` says, whatever the objects do.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PropertyOptions {
    /// `-z ibt`.
    pub branch_tracking: bool,
    /// `-z ibtplt`: the PLT suits branch tracking, even if the note does not promise it.
    pub branch_tracking_plt: bool,
    /// `-z lam-u48`.
    pub masks_from_bit_48: bool,
    /// `-z lam-u57`.
    pub masks_from_bit_57: bool,
    /// `-z x86-64-baseline` is 1, and `-z x86-64-v4` is 4.
    pub isa_level: Option<u8>,
    /// `-z indirect-extern-access` or its opposite. `None` leaves it to the objects.
    pub indirect_extern_access: Option<bool>,
    /// `-z memory-seal`.
    pub memory_seal: bool,
}

/// Identical code folding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Icf {
    /// Fold nothing.
    #[default]
    None,
    /// Fold sections whose addresses no code compares.
    Safe,
    /// Fold all identical code.
    All,
}

/// What is stripped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strip {
    /// Nothing.
    #[default]
    None,
    /// `-S`.
    Debug,
    /// `-s`.
    All,
}

/// How the build id is made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BuildId {
    /// No build id.
    #[default]
    None,
    /// This many bytes of an xxh3-based hash: 8 for `fast`, 20 for a bare `--build-id`.
    Fast(usize),
    /// This many bytes of a BLAKE3-based hash: 16 for `md5`, 20 for `sha1` and `tree`, 32 for `sha256`.
    Strong(usize),
    /// These bytes: `0x...`, or a `uuid` that the caller drew.
    Given(Vec<u8>),
}

/// Compression for the unallocated output sections that match a glob.
#[derive(Clone, Debug)]
pub struct CompressRule {
    /// The output sections that the rule is for.
    pub glob: Name,
    /// `None` leaves them uncompressed.
    pub format: Option<Compression>,
    /// The compressor's level, if not its fast default.
    pub level: Option<i32>,
}

/// A format for `SHF_COMPRESSED` sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// `ELFCOMPRESS_ZLIB`.
    Zlib,
    /// `ELFCOMPRESS_ZSTD`.
    Zstd,
}

/// Options about addresses and segments.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LayoutOptions {
    /// `--image-base`.
    pub image_base: Option<u64>,
    /// `-z max-page-size`, a power of two.
    pub max_page_size: Option<u64>,
    /// `-z common-page-size`, a power of two.
    pub common_page_size: Option<u64>,
    /// `--section-start`, `-Ttext`, `-Tdata`, `-Tbss`.
    pub section_starts: Vec<(Name, u64)>,
    /// `-z norelro`.
    pub no_relro: bool,
    /// `-z separate-code` and its kin.
    pub separation: Separation,
    /// `--no-rosegment`.
    pub no_read_only_segment: bool,
    /// `-n`.
    pub nmagic: bool,
    /// `-N`.
    pub omagic: bool,
    /// `-z execstack`, `-z nognustack`.
    pub stack: Stack,
    /// An object that asks for an executable stack gets one, as with GNU ld if no keyword speaks.
    pub stack_on_request: bool,
    /// `-z stack-size`.
    pub stack_size: u64,
    /// `-z lrodata-after-bss`.
    pub large_read_only_last: bool,
    /// `-z nosectionheader`.
    pub no_section_headers: bool,
    /// `--oformat=binary`.
    pub raw_binary: bool,
}

/// Which segments start on a page of their own in the file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Separation {
    /// `-z noseparate-code`.
    #[default]
    None,
    /// `-z separate-code`.
    Code,
    /// `-z separate-loadable-segments`.
    All,
}

/// What `PT_GNU_STACK` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stack {
    /// `-z noexecstack`.
    #[default]
    NotExecutable,
    /// `-z execstack`.
    Executable,
    /// `-z nognustack`.
    Unstated,
}

/// Options for the dynamic loader.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DynamicOptions {
    /// `-soname`.
    pub soname: Option<Name>,
    /// `--dynamic-linker`, unless a later `--no-dynamic-linker` cancels it.
    pub interpreter: Option<Name>,
    /// `-rpath`.
    pub run_paths: Vec<Name>,
    /// `--disable-new-dtags`.
    pub old_tags: bool,
    /// `--auxiliary`.
    pub auxiliary: Vec<Name>,
    /// `--filter`.
    pub filters: Vec<Name>,
    /// `--audit`.
    pub auditors: Vec<Name>,
    /// `--depaudit`.
    pub dependency_auditors: Vec<Name>,
    /// `-z unique`.
    pub unique: bool,
    /// `--spare-dynamic-tags`.
    pub spare_tags: u16,
    /// `--hash-style`.
    pub hash_style: HashStyle,
    /// `-z now`.
    pub bind_now: bool,
    /// `-z origin`.
    pub origin: bool,
    /// More `DT_FLAGS_1` bits: `-z global`, `initfirst`, `interpose`, `nodefaultlib`, `nodelete`, `nodlopen`.
    pub flags_1: u64,
    /// `-z notext`.
    pub text_relocations: bool,
    /// Text relocations where nothing else will do, with a warning, as with GNU ld if no keyword speaks.
    pub text_relocations_if_needed: bool,
    /// `-z nocopyreloc`.
    pub no_copy_relocations: bool,
    /// `-z rodynamic`.
    pub read_only: bool,
    /// `--apply-dynamic-relocs`.
    pub apply_relocations: bool,
    /// `-z rel`: addends go in the relocated words.
    pub implicit_addends: bool,
    /// `-z pack-relative-relocs`, `--pack-dyn-relocs=relr`.
    pub pack_relative: bool,
    /// `-z pack-relative-relocs` alone: also require glibc's `GLIBC_ABI_DT_RELR` version.
    pub require_relr_version: bool,
}

/// Which dynamic symbol hash tables are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HashStyle {
    /// `.hash` and `.gnu.hash`.
    #[default]
    Both,
    /// `.gnu.hash`.
    Gnu,
    /// `.hash`.
    Sysv,
}

/// Options about checks.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// For undefined symbols in objects. If absent: ignored in a shared library, else an error.
    pub undefined: Option<Policy>,
    /// For undefined symbols in shared libraries. If absent: ignored in a shared library, else an error.
    pub undefined_in_libraries: Option<Policy>,
    /// `--ignore-unresolved-symbol`.
    pub may_stay_undefined: Vec<Name>,
    /// For an executable stack that an object asks for.
    pub requested_stack: Policy,
    /// For an executable stack that `-z execstack` asks for.
    pub stated_stack: Policy,
    /// For a segment that is writable or thread-local, and executable.
    pub writable_code: Policy,
    /// `--undefined-version`.
    pub allow_undefined_version: bool,
    /// `--warn-common`.
    pub warn_common: bool,
    /// `--warn-backrefs`.
    pub warn_back_references: bool,
    /// `--warn-backrefs-exclude`.
    pub back_reference_exclusions: Vec<Name>,
    /// `--no-warn-symbol-ordering`.
    pub quiet_symbol_order: bool,
    /// `--no-warn-mismatch`.
    pub allow_unknown_section_types: bool,
    /// `--no-check-sections`.
    pub allow_overlap: bool,
    /// `-z cet-report`.
    pub cet_report: Policy,
    /// `--orphan-handling`.
    pub orphans: Policy,
    /// `--fatal-warnings`.
    pub fatal_warnings: bool,
    /// `--noinhibit-exec`: the errors after which an output can still be written are warnings.
    pub keep_going: bool,
    /// `--no-demangle`.
    pub no_demangle: bool,
}

/// Options that ask for listings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ListingOptions {
    /// `-Map`, `-M`.
    pub map: bool,
    /// `--cref`.
    pub cross_references: bool,
    /// `--why-extract`.
    pub why_extract: bool,
    /// `--why-live`.
    pub why_live: Vec<Name>,
    /// `--print-archive-stats`.
    pub archive_statistics: bool,
    /// `--print-gc-sections`.
    pub collected: bool,
    /// `--print-icf-sections`.
    pub folded: bool,
    /// `--print-memory-usage`.
    pub memory_usage: bool,
    /// `-t`.
    pub trace_files: bool,
    /// `-y`.
    pub trace_symbols: Vec<Name>,
}

impl Options {
    /// lld's defaults for this kind of output.
    pub fn new(kind: OutputKind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub(crate) fn is_gnu(&self) -> bool {
        self.flavor == Flavor::Gnu
    }

    /// The name of the base version: the soname, or else the output's file name.
    pub(crate) fn base_version(&self) -> &[u8] {
        self.dynamic.soname.as_deref().unwrap_or(self.output.file_name().unwrap_or_default().as_encoded_bytes())
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.kind == OutputKind::Shared
    }

    pub(crate) fn is_relocatable(&self) -> bool {
        self.kind == OutputKind::Relocatable
    }

    /// Whether the output is loaded at an address that the link does not know.
    pub(crate) fn is_position_independent(&self) -> bool {
        matches!(self.kind, OutputKind::Shared | OutputKind::PositionIndependent)
    }

    /// Whether the output is an image of memory, and not ELF.
    pub(crate) fn is_raw_binary(&self) -> bool {
        self.layout.raw_binary || self.script.raw_binary
    }

    /// The address that `--section-start` gives an output section.
    pub(crate) fn section_start(&self, section: &[u8]) -> Option<u64> {
        self.layout.section_starts.iter().rfind(|(name, _)| name == section).map(|&(_, address)| address)
    }

    /// Whether input relocations are copied to the output.
    pub(crate) fn keeps_relocations(&self) -> bool {
        self.is_relocatable() || self.sections.emit_relocations
    }

    /// The name that a reference to `name` leads to under `--wrap`.
    pub(crate) fn after_wrap<'n>(&self, name: &'n [u8]) -> Cow<'n, [u8]> {
        let is_wrapped = |name: &[u8]| self.symbols.wrap.iter().any(|wrapped| wrapped == name);
        if is_wrapped(name) {
            return Cow::Owned([b"__wrap_", name].concat());
        }
        match name.strip_prefix(b"__real_") {
            Some(real) if is_wrapped(real) => Cow::Borrowed(real),
            _ => Cow::Borrowed(name),
        }
    }

    /// A symbol's name for a message: demangled, unless `--no-demangle` is given.
    pub fn spell(&self, name: &[u8]) -> String {
        if self.checks.no_demangle { String::from_utf8_lossy(name).into_owned() } else { demangle(name) }
    }
}

impl CheckOptions {
    /// What becomes of the errors that `--noinhibit-exec` forgives.
    pub(crate) fn error_policy(&self) -> Policy {
        if self.keep_going { Policy::Warn } else { Policy::Error }
    }

    /// Makes warnings of errors under `--noinhibit-exec`.
    pub(crate) fn forgive(&self, mut errors: Diagnostics) -> Diagnostics {
        if self.keep_going {
            for error in &mut errors.0 {
                error.severity = Severity::Warning;
            }
        }
        errors
    }
}

impl Diagnostics {
    /// Like [`check`](Self::check), but under `--fatal-warnings` all warnings become errors first.
    pub fn check_under(&mut self, options: &Options) -> Result<()> {
        if options.checks.fatal_warnings {
            for diagnostic in self.0.iter_mut() {
                diagnostic.severity = Severity::Error;
            }
        }
        self.check()
    }
}
