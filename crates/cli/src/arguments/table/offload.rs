//! Options for device code and fat binaries.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use offld_amdgpu::Internalize;

use super::row::{OptionGroup, OptionRow, option};
use crate::arguments::argument::Argument;
use crate::arguments::state::ParseState;
use crate::options::{LtoMode, TripleArgument};

pub(super) const GROUP: OptionGroup = OptionGroup { title: "Device code", options: OPTIONS, keywords: &[] };

#[rustfmt::skip]
const OPTIONS: &[OptionRow] = &[
    option("--offload-compress / --no-offload-compress", "Compress every bundle with zstd, or unpack every one",
        |link, given| link.command.offload.compress = Some(given.on)),
    option("--offload-compression-level=N", "The zstd level (default: 3)",
        |link, given| link.command.offload.compression_level = Some(given.within(-131_072..=22))),
    option("--offload-bundle-version=N", "The compressed header's version, 2 or 3 (default: 2 when it fits)",
        |link, given| link.command.offload.bundle_version = Some(given.choice("value", &[("2", 2), ("3", 3)]))),
    option("--offload-arch=LIST", "Keep only these targets, in finished bundles too",
        |link, given| link.command.offload.architectures.extend(targets(given))),
    option("--offload-archive-arch=LIST", "If only archive members have kernels, link just these of their targets",
        |link, given| link.command.offload.archive_architectures.extend(targets(given))),
    option("--offload-strip-debug / --no-offload-strip-debug", "Drop debug sections from code objects",
        |link, given| link.command.offload.strip_debug = given.on),
    option("--offload-debug-dir=OUTPUT", "Drop them, and write the unstripped code objects to this folder",
        |link, given| {
            link.command.offload.debug_directory = Some(given.path());
            link.command.offload.strip_debug = true;
        }),
    option("--offload-build-id / --no-offload-build-id", "Give a build id to each code object that has none",
        |link, given| link.command.offload.build_id = given.on),
    option("--offload-kpack-dir=OUTPUT", "Write the code objects to NAME_TARGET.kpack in this folder, not to the output",
        |link, given| link.command.offload.kpack.directory = given.path_if_any()),
    option("--offload-kpack-name=NAME", "Name the archives, which outputs may share (default: the output's file name)",
        |link, given| link.command.offload.kpack.name = Some(given.text())),
    option("--offload-kpack-search-path=PATTERN", "Where HIP looks for an archive, from the output; @GFXARCH@ is the target",
        |link, given| link.command.offload.kpack.search_paths.push(given.text())),
    option("--offload-internalize=MODE", "Which device symbols become local: all, all but the exports, or none",
        |link, given| link.command.offload.internalize = Some(given.choice("mode", &[
            ("all", Internalize::All), ("exports", Internalize::Exports), ("none", Internalize::None)]))),
    option("--offload-export=GLOB", "Keep these device symbols global and alive",
        |link, given| link.command.offload.exports.push(given.name())),
    option("--offload-gc / --no-offload-gc", "Drop kernels and device variables that no live host code can reach",
        |link, given| link.command.offload.gc = given.on),
    option("--offload-lto=MODE", "Generate code per target (full, the default), in parts (split) or per file (unit)",
        |link, given| link.command.offload.lto = given.choice("mode", &[
            ("full", LtoMode::Full), ("split", LtoMode::Split), ("unit", LtoMode::Unit)])),
    option("--offload-partitions=N", "With --offload-lto=split, make N parts of each target (default: by its size)",
        |link, given| link.command.offload.partitions = Some(given.positive())),
    option("--offload-cache-dir=OUTPUT", "Reuse generated code and compressed bundles from this folder",
        |link, given| link.command.offload.cache_directory = given.path_if_any()),
    option("--offload-cache-size=SIZE", "Bound the cache, as in 500M or 8G",
        |link, given| link.command.offload.cache_size = Some(given.size())),
    option("--offload-jobs=N", "Run at most N code generators at once (default: one per core)",
        |link, given| link.command.offload.jobs = Some(given.positive())),
    option("--offload-memory=SIZE", "Bound the memory of concurrent code generators (default: what is available)",
        |link, given| link.command.offload.memory = Some(given.size())),
    option("--offload-linker-arg=ARG", "Pass ARG to the device links",
        |link, given| link.command.offload.linker_arguments.push(given.word())),
    option("--offload-triple-linker-arg=TRIPLE=ARG",
        "The same, for the targets of a triple like amdgpu9.0a-amd-amdhsa",
        triple_argument),
];

fn triple_argument(link: &mut ParseState, given: &Argument<'_>) {
    match given.pair() {
        Some((triple, word)) if triple.starts_with(b"amdg") || triple.starts_with(b"x86_64") => {
            let triple = String::from_utf8_lossy(triple).into_owned();
            let word = OsStr::from_bytes(word).into();
            link.command.offload.triple_arguments.push(TripleArgument { triple, word });
        }
        _ => given.expected("an AMDGPU or x86-64 triple, = and an argument"),
    }
}

fn targets(given: &Argument<'_>) -> Vec<String> {
    // CMake's lists of targets have semicolons.
    let targets: Vec<String> = given.text().split([',', ';']).map(|target| target.trim().to_owned()).collect();
    if targets.iter().any(String::is_empty) { given.expected("targets such as gfx900,gfx90a:xnack+") } else { targets }
}
