//! Lets clang stand in for a plugin that cannot be loaded into offld.
//!
//! A toolchain that brings its own C library runs as programs, but its plugin needs that library too.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::ReadCache;
use object::read::elf::{FileHeader, ProgramHeader};

use crate::link::codegen::toolchain::Llvm;
use crate::support::elf::{Header, LE};

/// `llvm`, with its clang as the generator if its plugin does not fit this process.
pub(super) fn with_usable_generator(llvm: Llvm) -> Llvm {
    let clang = llvm.prefix.join("bin/clang");
    // Loading LLVM takes time, so only a plugin that is in doubt is tried.
    let has_own_loader = || loader_of(&clang).is_some_and(|its| Some(its) != loader_of(Path::new("/proc/self/exe")));
    if llvm.is_plugin && has_own_loader() && !can_load(&llvm.generator) {
        return Llvm { generator: clang, is_plugin: false, ..llvm };
    }
    llvm
}

/// The file that a program's `PT_INTERP` leads to.
fn loader_of(program: &Path) -> Option<PathBuf> {
    let data = ReadCache::new(File::open(program).ok()?);
    let segments = Header::parse(&data).ok()?.program_headers(LE, &data).ok()?;
    let name = segments.iter().find_map(|segment| segment.interpreter(LE, &data).ok()?)?;
    fs::canonicalize(OsStr::from_bytes(name)).ok()
}

fn can_load(plugin: &Path) -> bool {
    // SAFETY: LLVM's constructors only register its options. The library stays loaded, so no destructor runs early.
    unsafe { libloading::Library::new(plugin) }.map(std::mem::forget).is_ok()
}
