//! `offld doctor`: what offld would generate code with, and which bundles the installed HIP runtimes read.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use crate::codegen::toolchain::{self, Llvm};

const RUNTIME: &str = "libamdhip64.so";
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
    let mut found: Vec<_> = match &arguments.llvm_dir {
        Some(directory) => Llvm::at(directory).into_iter().collect(),
        None => toolchain::installed().collect(),
    };
    let mut seen = HashSet::new();
    found.retain(|llvm| llvm.generator.canonicalize().is_ok_and(|generator| seen.insert(generator)));
    // Debian's /usr has links to the compilers of prefixes that are listed with their plugins.
    let plugins: Vec<_> = found.iter().filter(|llvm| llvm.is_plugin).map(|llvm| llvm.prefix.clone()).collect();
    let is_alias =
        |llvm: &Llvm| llvm.generator.canonicalize().is_ok_and(|it| plugins.iter().any(|at| it.starts_with(at)));
    found.retain(|llvm| llvm.is_plugin || !is_alias(llvm));

    let mut text = String::from("LLVM (bitcode gets the first of its own version, else the next newer one)\n");
    text.extend(found.iter().map(describe_llvm));
    if found.is_empty() {
        text += "  none found: bitcode cannot be linked. Install clang, or pass --llvm-dir=DIR to the linker\n";
    }
    let runtimes = runtimes();
    text += "\nHIP runtime\n";
    text.extend(runtimes.iter().map(|runtime| describe_runtime(runtime)));
    if runtimes.is_empty() {
        text += "  none found: set ROCM_PATH or LD_LIBRARY_PATH. offld itself needs none\n";
    }
    text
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

/// The real files, whose names have the full version.
fn runtimes() -> Vec<PathBuf> {
    let searched = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let named = PREFIX_VARIABLES.iter().filter_map(env::var_os).map(|prefix| Path::new(&prefix).join("lib"));
    let folders = env::split_paths(&searched).chain(named).chain(FOLDERS.map(PathBuf::from));
    let files = folders.flat_map(|folder| toolchain::entries(&folder, |name| name.starts_with(RUNTIME)));
    let mut seen = HashSet::new();
    files.flat_map(|file| file.canonicalize()).filter(|file| seen.insert(file.clone())).collect()
}

fn describe_runtime(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let mut numbers = name.split('.').filter_map(|part| part.parse::<u32>().ok());
    let version = numbers.next().zip(numbers.next());
    let forms = match version {
        None => "plain bundles; compressed ones too if it is 6.2 or later",
        Some(version) if version < (6, 2) => "plain bundles only: do not use --offload-compress",
        Some(version) if version < (7, 0) => {
            "plain bundles, and compressed bundles of version 2 (what offld writes below 4 GiB)"
        }
        Some(_) => "plain bundles, and compressed bundles of versions 2 and 3",
    };
    let version = version.map_or("of an unknown version".to_owned(), |(major, minor)| format!("{major}.{minor}"));
    format!("  HIP {version} in {}\n    reads {forms}\n", file.display())
}
