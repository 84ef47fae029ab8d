//! Which bundles an installed HIP runtime reads.
//!
//! HIP finds the code in a plain bundle by itself. Since 6.2 it hands a compressed one to the library comgr, whose
//! version is not tied to HIP's. Both libraries are only read here, and never loaded.

use std::fmt;
use std::path::{Path, PathBuf};

use memchr::memmem;
use object::elf;
use offld_linker::{Diagnostics, Store};

use crate::support::elf::{LE, sections};
use crate::support::folder::entries;

/// How the file names of the HIP runtime start.
pub(crate) const HIP_LIBRARY: &str = "libamdhip64.so";
const COMGR_LIBRARY: &str = "libamd_comgr.so";

/// The first HIP that knows compressed bundles, and the first comgr that unpacks them.
const FIRST_HIP: Version = Version { major: Some(6), minor: Some(2) };
const FIRST_COMGR: Version = Version { major: Some(2), minor: Some(8) };

/// A variable that every unbundler with compression reads, and one that came with header version 3.
const UNBUNDLER_VARIABLE: &[u8] = b"OFFLOAD_BUNDLER_IGNORE_ENV_VAR";
const VERSION_3_VARIABLE: &[u8] = b"COMPRESSED_BUNDLE_FORMAT_VERSION";

/// Debian's comgr 7.0.2 takes a bundle's header for a C string when it makes the key of its cache. That string ends
/// within the version field, so no header that the unbundler accepts can avoid the fault. The library has the version
/// number of good ones, and is known by its LLVM and by the folder that it was built in.
const FAULTY_COMGR_LLVM: &[u8] = b"libLLVM.so.21.1";
const FAULTY_COMGR_FOLDER: &[u8] = b"rocm-llvm-7.0.2+dfsg";
/// What to say of such a comgr, after its name.
pub(crate) const CACHE_FAULT: &str = "caches all compressed bundles under one key, so one bundle gets another's code";

/// The newest form of bundle that a runtime reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readable {
    Plain,
    Version2,
    Version3,
    Unknown,
}

/// As much of a library's version as its name tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version {
    major: Option<u32>,
    minor: Option<u32>,
}

pub(crate) struct HipRuntime {
    pub version: Version,
    /// `None` if it was not found.
    pub comgr: Option<Comgr>,
}

pub(crate) struct Comgr {
    pub path: PathBuf,
    pub version: Version,
    /// Whether it is the build that [`CACHE_FAULT`] describes.
    pub has_cache_fault: bool,
}

/// Warns of each HIP runtime among `libraries` that fails on compressed bundles of this header version.
pub(super) fn check_linked(libraries: &[PathBuf], header_version: u16) -> Diagnostics {
    let mut runtimes = Vec::new();
    for path in libraries {
        if file_name(path).starts_with(HIP_LIBRARY) && !runtimes.contains(&path) {
            runtimes.push(path);
        }
    }
    let mut warnings = Diagnostics::default();
    for path in runtimes {
        // The link's environment says nothing of where the output will run, so only a comgr beside HIP counts.
        let runtime = HipRuntime::examine(path, &[], &[]);
        if let Some(problem) = runtime.problem_with(header_version) {
            warnings.add_warning(format!("{}: {problem}", path.display()));
        }
    }
    warnings
}

impl HipRuntime {
    /// Reads the runtime at `path`, and its comgr. That is sought beside it, in `library_path` where the dynamic loader
    /// would try that, and last in `other_folders`.
    pub fn examine(path: &Path, library_path: &[PathBuf], other_folders: &[PathBuf]) -> Self {
        let store = Store::default();
        let hip = Library::open(&store, path);
        let beside = [hip.path.parent().unwrap_or(Path::new("")).to_owned()];
        // DT_RPATH, which leads to the library's own folder, is the one thing that goes before LD_LIBRARY_PATH.
        let folders = if hip.dynamic_strings(elf::DT_RPATH).is_empty() {
            [library_path, &beside, other_folders].concat()
        } else {
            [&beside, library_path, other_folders].concat()
        };
        let comgr = find_comgr(&hip, &folders).map(|path| Comgr::examine(&path));
        Self { version: hip.version(), comgr }
    }

    pub fn readable(&self) -> Readable {
        if self.version.is_before(FIRST_HIP) {
            return Readable::Plain;
        }
        if let Some(comgr) = &self.comgr {
            return comgr.readable();
        }
        // Releases up to 6.3 need comgr 2, and those from 7.0 on write version 3 themselves. 6.4 may have either kind.
        match (self.version.major, self.version.minor) {
            (Some(6), Some(2 | 3)) => Readable::Version2,
            (Some(7..), _) => Readable::Version3,
            _ => Readable::Unknown,
        }
    }

    /// What goes wrong with a compressed bundle of this header version, and the remedy.
    fn problem_with(&self, header_version: u16) -> Option<String> {
        let version = self.version;
        if version.is_before(FIRST_HIP) {
            return Some(format!(
                "HIP {version} cannot read compressed bundles, so the output's kernels will not load with it\n\
                 >>> link with --no-offload-compress, or run the output with HIP {FIRST_HIP} or later"
            ));
        }
        if let Some(comgr) = &self.comgr
            && comgr.has_cache_fault
        {
            return Some(format!(
                "HIP {version} unpacks bundles with {}, which {CACHE_FAULT}\n\
                 >>> link with --no-offload-compress, run the output with AMD_COMGR_CACHE=0, or upgrade comgr",
                comgr.path.display()
            ));
        }
        // Telling version 2 from version 3 means a search through comgr, which most links can spare.
        if header_version >= 3 && self.readable() == Readable::Version2 {
            return Some(format!(
                "the comgr of HIP {version} cannot read compressed bundles of version 3, so the output's kernels will \
                 not load with it\n\
                 >>> link with --offload-bundle-version=2 or --no-offload-compress, or run the output with HIP 7.0 or later"
            ));
        }
        None
    }
}

/// The comgr that `hip` needs or opens by name, in the first of `folders` that has it.
fn find_comgr(hip: &Library<'_>, folders: &[PathBuf]) -> Option<PathBuf> {
    let folder = hip.path.parent()?;
    let Some(name) = named_comgr(hip) else {
        return entries(folder, |name| name.starts_with(COMGR_LIBRARY)).into_iter().next();
    };
    // Python packages ship the library without a number. A link of that name may lead to another version.
    let unnumbered = folder.join(COMGR_LIBRARY);
    if unnumbered.is_file() && !unnumbered.is_symlink() {
        return Some(unnumbered);
    }
    folders.iter().map(|folder| folder.join(&name)).find(|path| path.is_file())
}

/// The name by which `hip` asks for comgr, such as `libamd_comgr.so.3`.
fn named_comgr(hip: &Library<'_>) -> Option<String> {
    let mut name = format!("{COMGR_LIBRARY}.");
    let end = memmem::find(hip.bytes, name.as_bytes())? + name.len();
    let digits = hip.bytes[end..].iter().take_while(|byte| byte.is_ascii_digit());
    name.extend(digits.map(|&digit| char::from(digit)));
    Some(name)
}

impl Comgr {
    fn examine(path: &Path) -> Self {
        let store = Store::default();
        let library = Library::open(&store, path);
        let has_cache_fault = library.dynamic_strings(elf::DT_NEEDED).contains(&FAULTY_COMGR_LLVM)
            && library.contains(FAULTY_COMGR_FOLDER);
        Self { version: library.version(), has_cache_fault, path: library.path }
    }

    /// ROCm 6.4 to 7.2 all have comgr 3.0, so the unbundler inside it has to tell.
    fn readable(&self) -> Readable {
        if self.version.is_before(FIRST_COMGR) {
            return Readable::Plain;
        }
        if self.version.major == FIRST_COMGR.major {
            return Readable::Version2;
        }
        let store = Store::default();
        let library = Library::open(&store, &self.path);
        if library.contains(UNBUNDLER_VARIABLE) && !library.contains(VERSION_3_VARIABLE) {
            return Readable::Version2;
        }
        Readable::Version3
    }
}

/// A shared library. One that cannot be read is empty, and so is judged by its name.
struct Library<'a> {
    /// Without symbolic links, so that the name has the full version.
    path: PathBuf,
    bytes: &'a [u8],
}

impl<'a> Library<'a> {
    fn open(store: &'a Store, path: &Path) -> Self {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let bytes = store.open(&path).map(|input| input.bytes).unwrap_or_default();
        Self { path, bytes }
    }

    fn contains(&self, text: &[u8]) -> bool {
        memmem::find(self.bytes, text).is_some()
    }

    /// The strings of the dynamic entries with this tag.
    fn dynamic_strings(&self, tag: elf::DynamicTag) -> Vec<&'a [u8]> {
        let Ok(table) = sections(self.bytes).and_then(|sections| sections.dynamic_table(LE, self.bytes)) else {
            return Vec::new();
        };
        table.iter().filter(|entry| entry.tag == tag).filter_map(|entry| table.string(entry).ok()).collect()
    }

    fn version(&self) -> Version {
        let version = Version::in_name(&file_name(&self.path));
        match self.dynamic_strings(elf::DT_SONAME).first() {
            Some(soname) if version.major.is_none() => Version::in_name(&String::from_utf8_lossy(soname)),
            _ => version,
        }
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Version {
    /// The version in a name such as `libamdhip64.so.6.3.42134`.
    fn in_name(name: &str) -> Self {
        let mut numbers = name.split('.').filter_map(|part| part.parse().ok());
        Self { major: numbers.next(), minor: numbers.next() }
    }

    /// Whether it is known to be older than `other`.
    fn is_before(self, other: Self) -> bool {
        if self.major.is_none() {
            return false;
        }
        if self.major != other.major {
            return self.major < other.major;
        }
        self.minor.is_some() && self.minor < other.minor
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.major, self.minor) {
            (Some(major), Some(minor)) => write!(formatter, "{major}.{minor}"),
            (Some(major), None) => write!(formatter, "{major}"),
            (None, _) => formatter.write_str("of an unknown version"),
        }
    }
}
