//! What tells the LLVM of a job from any other, on any machine.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::link::codegen::Job;
use crate::link::codegen::job::Route;
use crate::process::generators::child::in_file;
use crate::process::toolchain;

/// The clang on this machine that belongs to a job's generator.
#[derive(Clone, Debug)]
pub(super) struct Compiler {
    pub path: PathBuf,
    /// The first line of its `--version`.
    pub version: String,
    /// A hash of the generator and its LLVM libraries. Paths and times would differ between machines.
    pub identity: String,
}

/// The compiler of each generator, worked out once.
#[derive(Default)]
pub(super) struct Compilers(Mutex<HashMap<OsString, Compiler>>);

impl Compilers {
    pub fn of(&self, job: &Job<'_>) -> io::Result<Compiler> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(compiler) = known.get(&job.recipe.program) {
            return Ok(compiler.clone());
        }
        let generator = Path::new(&job.recipe.program);
        let path = if job.recipe.route == Route::LlvmPlugin { clang_beside(generator)? } else { generator.to_owned() };
        let identity = hash_of_files(toolchain::files_of(generator))?;
        let compiler = Compiler { version: version_line(&path)?, path, identity };
        known.insert(job.recipe.program.clone(), compiler.clone());
        Ok(compiler)
    }
}

fn clang_beside(plugin: &Path) -> io::Result<PathBuf> {
    toolchain::around(plugin).and_then(|llvm| llvm.compiler).ok_or_else(|| {
        io::Error::other(
            "its LLVM has no clang, which jobs on other machines need\ninstall that clang, or pass --llvm-dir",
        )
    })
}

pub(super) fn version_line(compiler: &Path) -> io::Result<String> {
    let output = Command::new(compiler).arg("--version").stdin(Stdio::null()).output();
    let output = output.map_err(|error| in_file("run", compiler, &error))?;
    Ok(String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned())
}

/// The same for the same files, whatever their names and however many links lead to them.
pub(super) fn hash_of_files(paths: Vec<PathBuf>) -> io::Result<String> {
    let files: BTreeSet<_> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut hashes = BTreeSet::new();
    for path in files {
        let hash = File::open(&path).and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
        hashes.insert(hash.map_err(|error| in_file("read", &path, &error))?.to_string());
    }
    Ok(blake3::hash(String::from_iter(hashes).as_bytes()).to_string())
}
