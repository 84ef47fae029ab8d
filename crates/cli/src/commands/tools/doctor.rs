//! `offld doctor`: what offld would generate code with, and which bundles the installed HIP runtimes read.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use crate::link::codegen::toolchain::Llvm;
use crate::process::toolchain;
use crate::repack::runtime::{CACHE_FAULT, HIP_LIBRARY, HipRuntime, Readable};
use crate::support::folder::entries;

/// Variables that name a prefix with a runtime in its `lib`.
const PREFIX_VARIABLES: [&str; 3] = ["HIP_PATH", "ROCM_PATH", "CONDA_PREFIX"];
const FOLDERS: [&str; 5] = ["/opt/rocm/lib", "/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Look at this LLVM prefix only, as the linker's --llvm-dir does
    #[arg(long, value_name = "DIR")]
    llvm_dir: Option<PathBuf>,
}

pub(super) fn report(arguments: &Arguments) -> String {
    let found = toolchains(arguments);
    let mut text = String::from("LLVM (bitcode gets the first of its own version, else the next newer one)\n");
    text.extend(found.iter().map(describe_llvm));
    if found.is_empty() {
        text += "  none found: bitcode cannot be linked. Install clang, or pass --llvm-dir=DIR to the linker\n";
    }
    let folders = library_folders();
    let runtimes = runtimes(&folders);
    text += "\nHIP runtime\n";
    text.extend(runtimes.iter().map(|runtime| describe_runtime(runtime, &folders)));
    if runtimes.is_empty() {
        text += "  none found: set ROCM_PATH or LD_LIBRARY_PATH. offld itself needs none\n";
    }
    text
}

/// Each installed LLVM, once.
fn toolchains(arguments: &Arguments) -> Vec<Llvm> {
    let candidates: Vec<_> = match &arguments.llvm_dir {
        Some(directory) => toolchain::installed_at(directory).into_iter().collect(),
        None => toolchain::installed().collect(),
    };
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for llvm in candidates {
        if let Ok(generator) = llvm.generator.canonicalize()
            && seen.insert(generator)
        {
            found.push(llvm);
        }
    }
    // Debian's /usr has links to the compilers of prefixes that are listed with their plugins.
    let plugin_prefixes: Vec<_> = found.iter().filter(|llvm| llvm.is_plugin).map(|llvm| llvm.prefix.clone()).collect();
    found.retain(|llvm| llvm.is_plugin || !leads_into(&llvm.generator, &plugin_prefixes));
    found
}

fn leads_into(path: &Path, folders: &[PathBuf]) -> bool {
    let Ok(real_path) = path.canonicalize() else { return false };
    folders.iter().any(|folder| real_path.starts_with(folder))
}

fn describe_llvm(llvm: &Llvm) -> String {
    let version = llvm.version.map_or("of an unknown version".to_owned(), |version| version.to_string());
    let route = if llvm.is_plugin { "linker plugin" } else { "compiler; there is no LLVMgold.so" };
    format!(
        "  LLVM {version} in {}\n    code generator: {} ({route})\n",
        llvm.prefix.display(),
        llvm.generator.display()
    )
}

/// Where to look for libraries, in order.
struct LibraryFolders {
    /// `LD_LIBRARY_PATH`.
    searched: Vec<PathBuf>,
    /// The prefixes that the environment names, and the system's folders.
    usual: Vec<PathBuf>,
}

fn library_folders() -> LibraryFolders {
    let searched = env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()).collect();
    let named = PREFIX_VARIABLES.iter().filter_map(env::var_os).map(|prefix| Path::new(&prefix).join("lib"));
    LibraryFolders { searched, usual: named.chain(FOLDERS.map(PathBuf::from)).collect() }
}

/// The real files, whose names have the full version.
fn runtimes(folders: &LibraryFolders) -> Vec<PathBuf> {
    let mut runtimes = Vec::new();
    for folder in folders.searched.iter().chain(&folders.usual) {
        for file in entries(folder, |name| name.starts_with(HIP_LIBRARY)) {
            if let Ok(file) = file.canonicalize()
                && !runtimes.contains(&file)
            {
                runtimes.push(file);
            }
        }
    }
    runtimes
}

fn describe_runtime(file: &Path, folders: &LibraryFolders) -> String {
    let runtime = HipRuntime::examine(file, &folders.searched, &folders.usual);
    let readable = runtime.readable();
    let forms = match readable {
        Readable::Plain => "plain bundles only: do not use --offload-compress",
        Readable::Version2 => "plain bundles, and compressed bundles of version 2 (what offld writes below 4 GiB)",
        Readable::Version3 => "plain bundles, and compressed bundles of versions 2 and 3",
        Readable::Unknown => "plain bundles; compressed ones too if it is 6.2 or later and its comgr reads them",
    };
    let mut text = format!("  HIP {} in {}\n    reads {forms}\n", runtime.version, file.display());
    if readable == Readable::Plain {
        return text;
    }
    let Some(comgr) = &runtime.comgr else {
        return text
            + "    comgr, which unpacks compressed bundles, was not found: the line above is by HIP's version\n";
    };
    text += &format!("    unpacks them with comgr {} in {}\n", comgr.version, comgr.path.display());
    if comgr.has_cache_fault {
        text += &format!("    warning: this comgr {CACHE_FAULT}\n");
        text += "    set AMD_COMGR_CACHE=0 for every HIP program, upgrade comgr, or do not use --offload-compress\n";
    }
    text
}
