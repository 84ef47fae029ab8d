//! Finds the installed LLVM that generates code.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use offld_linker::{Diagnostics, Result};

use crate::link::codegen::toolchain::{Llvm, NewestBitcode, is_gcc_plugin, major_version};
use crate::options::LtoOptions;
use crate::support::folder::entries;

const PLUGIN: &str = "LLVMgold.so";
const LIBRARY_FOLDERS: [&str; 2] = ["lib", "lib64"];
/// Where ROCm's LLVM is, by the variables that hipcc reads.
const VARIABLES: [(&str, &str); 4] =
    [("HIP_CLANG_PATH", ".."), ("ROCM_PATH", "lib/llvm"), ("ROCM_PATH", "llvm"), ("CONDA_PREFIX", ".")];
/// Folders, and how the names of the prefixes in them start: Debian and Arch, Fedora, Gentoo.
const FAMILIES: [(&str, &str); 3] = [("/usr/lib", "llvm"), ("/usr/lib64", "llvm"), ("/usr/lib/llvm", "")];
const FIXED: [&str; 5] = ["/opt/rocm/lib/llvm", "/opt/rocm/llvm", "/usr/lib64/rocm/llvm", "/usr/local", "/usr"];

/// The LLVM that `options` name, or else the nearest one that can read the bitcode.
pub(crate) fn find(options: &LtoOptions, bitcode: &NewestBitcode) -> Result<Llvm> {
    let NewestBitcode { file, version } = bitcode;
    let missing = |cause: String| {
        Diagnostics::error(format!(
            "{file}: cannot generate code from bitcode of LLVM {version}: {cause}\n\
             >>> install LLVM {version} or newer, or pass --llvm-dir=DIR, where DIR has lib/{PLUGIN} or bin/clang"
        ))
    };
    if let Some(directory) = &options.llvm_directory {
        let shown = directory.display();
        let llvm = installed_at(directory).ok_or_else(|| missing(format!("--llvm-dir={shown} holds no LLVM")))?;
        return match llvm.version {
            Some(found) if found < *version => Err(missing(format!("--llvm-dir={shown} holds LLVM {found}"))),
            _ => Ok(llvm),
        };
    }
    if let Some(plugin) = options.plugin.as_deref().filter(|plugin| !is_gcc_plugin(plugin)) {
        let llvm = of_plugin(plugin).ok_or_else(|| missing(format!("there is no {}", plugin.display())))?;
        // The driver names its own plugin, although another compiler may have made some of the inputs.
        if llvm.version.is_none_or(|found| found >= *version) {
            return Ok(llvm);
        }
    }
    let mut newer: Option<Llvm> = None;
    for llvm in installed() {
        if llvm.version == Some(*version) {
            return Ok(llvm);
        }
        if llvm.version > Some(*version) && newer.as_ref().is_none_or(|best| llvm.version < best.version) {
            newer = Some(llvm);
        }
    }
    newer.ok_or_else(|| missing("no LLVM that new was found".into()))
}

/// Every LLVM that can be found, the likeliest first. One may come more than once.
pub(crate) fn installed() -> impl Iterator<Item = Llvm> {
    let of_callers = calling_compilers().filter_map(|process| prefix_of(&process.join("exe")));
    let named = VARIABLES.iter().filter_map(|(name, below)| Some(Path::new(&env::var_os(name)?).join(below)));
    let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let on_path = path.into_iter().flat_map(|folder| compilers_in(&folder)).filter_map(|clang| prefix_of(&clang));
    let families =
        FAMILIES.iter().flat_map(|(folder, start)| entries(Path::new(folder), |name| name.starts_with(start)));
    let prefixes = of_callers.chain(named).chain(on_path).chain(families).chain(FIXED.map(PathBuf::from));
    prefixes.filter_map(|prefix| installed_at(&prefix))
}

/// The LLVM under `prefix`, if there is one.
pub(crate) fn installed_at(prefix: &Path) -> Option<Llvm> {
    let prefix = prefix.canonicalize().ok()?;
    let plugin = LIBRARY_FOLDERS.iter().map(|folder| prefix.join(folder).join(PLUGIN)).find(|path| path.is_file());
    let is_plugin = plugin.is_some();
    let compiler = match &plugin {
        Some(plugin) => compiler_beside(plugin),
        None => compilers_in(&prefix.join("bin")).into_iter().next(),
    };
    let generator = plugin.or(compiler.clone())?;
    // A prefix may be made of links into another, as /usr is on Debian.
    let version = version_of(&generator, &prefix_of(&generator)?);
    Some(Llvm { prefix, version, generator, is_plugin, compiler })
}

/// Clang names the plugin beside it even where none was built. Then that clang itself serves.
fn of_plugin(plugin: &Path) -> Option<Llvm> {
    let Ok(generator) = plugin.canonicalize() else {
        return installed_at(plugin.parent()?.parent()?);
    };
    let prefix = prefix_of(&generator).unwrap_or_else(|| "/".into());
    let version = version_of(&generator, &prefix);
    let compiler = compiler_beside(&generator);
    Some(Llvm { prefix, version, generator, is_plugin: true, compiler })
}

/// The clang of the same installation as `plugin`.
fn compiler_beside(plugin: &Path) -> Option<PathBuf> {
    let prefix = prefix_of(plugin)?;
    let version = version_of(plugin, &prefix);
    let is_same_version = |clang: &PathBuf| prefix_of(clang).and_then(|prefix| version_of(clang, &prefix)) == version;
    compilers_in(&prefix.join("bin")).into_iter().find(is_same_version)
}

/// The LLVM that a plugin or a compiler really is in.
pub(crate) fn around(file: &Path) -> Option<Llvm> {
    installed_at(&prefix_of(file)?)
}

/// A generator, and the libraries that it may load.
pub(crate) fn files_of(generator: &Path) -> Vec<PathBuf> {
    files_under(Vec::new(), generator)
}

/// The same, with those of more prefixes than the generator's own.
fn files_under(mut prefixes: Vec<PathBuf>, generator: &Path) -> Vec<PathBuf> {
    let is_library = |name: &str| is_shared_library(name, "libLLVM") || is_shared_library(name, "libclang-cpp");
    prefixes.extend(prefix_of(generator));
    let mut files = Vec::new();
    for prefix in prefixes {
        for folder in LIBRARY_FOLDERS {
            files.extend(entries(&prefix.join(folder), is_library));
        }
    }
    files.push(generator.to_owned());
    files
}

/// Changes with the build of LLVM: the size and time of the generator and of the libraries that it may load.
pub(crate) fn fingerprint(llvm: &Llvm) -> String {
    let mut stamps = String::new();
    for file in files_under(vec![llvm.prefix.clone()], &llvm.generator) {
        if let Ok(metadata) = fs::metadata(file) {
            stamps += &format!("{} {:?};", metadata.len(), metadata.modified());
        }
    }
    stamps
}

fn is_shared_library(file_name: &str, start: &str) -> bool {
    file_name.starts_with(start) && file_name.contains(".so")
}

/// The folder above the `bin` or `lib` that a file really is in.
fn prefix_of(file: &Path) -> Option<PathBuf> {
    Some(file.canonicalize().ok()?.parent()?.parent()?.to_owned())
}

/// The major version, from the first name that tells it: the generator's, a library's, a resource folder's or the
/// prefix's.
fn version_of(generator: &Path, prefix: &Path) -> Option<u32> {
    let number = |path: &Path| major_version(path.file_name()?.to_str()?);
    let newest = |paths: Vec<PathBuf>| paths.iter().filter_map(|path| number(path)).max();
    if let Some(version) = number(&generator.canonicalize().ok()?) {
        return Some(version);
    }
    if let Some(version) = newest(entries(&prefix.join("lib"), |name| is_shared_library(name, "libLLVM"))) {
        return Some(version);
    }
    if let Some(version) = newest(entries(&prefix.join("lib/clang"), |_| true)) {
        return Some(version);
    }
    if prefix.file_name()?.as_bytes().starts_with(b"llvm") { number(prefix) } else { None }
}

/// `clang`, then each `clang-N`, the newest first.
fn compilers_in(folder: &Path) -> Vec<PathBuf> {
    let mut compilers = entries(folder, is_compiler_name);
    compilers.retain(|compiler| compiler.is_file());
    let rank = |path: &PathBuf| path.file_name().and_then(|name| major_version(name.to_str()?)).unwrap_or(u32::MAX);
    compilers.sort_by_key(|path| std::cmp::Reverse(rank(path)));
    compilers
}

fn is_compiler_name(name: &str) -> bool {
    name == "clang" || name.strip_prefix("clang-").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn is_flang(name: &str) -> bool {
    name == "flang" || name.starts_with("flang-")
}

/// The folders in `/proc` of each clang among our ancestors. It need not be on `PATH`, and it most likely wrote the
/// bitcode.
fn calling_compilers() -> impl Iterator<Item = PathBuf> {
    let parent = |process: &PathBuf| {
        let status = fs::read_to_string(process.join("status")).ok()?;
        Some(Path::new("/proc").join(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim()))
    };
    let is_compiler = |process: &PathBuf| {
        let program = fs::read_link(process.join("exe")).unwrap_or_default();
        program.file_name().and_then(|name| name.to_str()).is_some_and(|name| is_compiler_name(name) || is_flang(name))
    };
    std::iter::successors(Some(PathBuf::from("/proc/self")), parent).take(6).filter(is_compiler)
}

/// The resource folders that the clang which started us may be using, the likeliest first. It tells its tools nothing
/// of `-resource-dir`, so that is read from its command line.
pub(crate) fn resource_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for process in calling_compilers() {
        let line = fs::read(process.join("cmdline")).unwrap_or_default();
        let words: Vec<_> = line.split(|byte| *byte == 0).collect();
        for pair in words.windows(2).rev() {
            let named =
                if pair[0] == b"-resource-dir" { Some(pair[1]) } else { pair[0].strip_prefix(b"-resource-dir=") };
            folders.extend(named.map(|folder| PathBuf::from(OsStr::from_bytes(folder))));
        }
        if let Some(prefix) = prefix_of(&process.join("exe")) {
            folders.extend(entries(&prefix.join("lib/clang"), |_| true).into_iter().rev());
        }
    }
    folders
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefix_with(files: &[&str]) -> tempfile::TempDir {
        let prefix = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| prefix.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        prefix
    }

    #[test]
    fn the_plugin_is_preferred_and_the_compiler_stands_in_for_it() {
        let both = prefix_with(&["bin/clang", "lib/LLVMgold.so", "lib/libLLVM.so.21.1"]);
        let llvm = installed_at(both.path()).unwrap();
        assert_eq!((llvm.is_plugin, llvm.version), (true, Some(21)));
        let compiler = prefix_with(&["bin/clang-23", "bin/clang-format", "lib/other"]);
        let llvm = of_plugin(&compiler.path().join("lib/LLVMgold.so")).unwrap();
        assert_eq!((llvm.is_plugin, llvm.version), (false, Some(23)));
    }

    #[test]
    fn a_named_llvm_that_is_too_old_is_refused() {
        let old = prefix_with(&["bin/clang-15"]);
        let options = LtoOptions { llvm_directory: Some(old.path().into()), ..Default::default() };
        let error = find(&options, &NewestBitcode { file: "a.o".into(), version: 22 }).unwrap_err().to_string();
        assert!(error.contains("a.o") && error.contains("holds LLVM 15"), "{error}");
    }
}
