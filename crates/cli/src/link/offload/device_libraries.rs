//! Finds the libraries that OpenMP code needs on a GPU. LLVM's wrapper leaves that to clang, which we do not run.

use std::path::{Path, PathBuf};

use offld_linker::{Diagnostics, Input, InputFlags, Request, Result, Source};

use crate::link::codegen::toolchain::{Llvm, NewestBitcode};
use crate::link::session::Session;
use crate::options::LinkCommand;
use crate::support::folder::entries;

const TRIPLES: [&str; 2] = ["amdgcn-amd-amdhsa", "amdgpu-amd-amdhsa"];
/// OpenMP's device runtime from LLVM 21 on, as `-l` names it.
const RUNTIME: &str = "ompdevice";
/// The same before that: a host archive with device code inside.
const FAT_RUNTIME: &str = "omptarget.devicertl";
const LAST_WITH_FAT_RUNTIME: u32 = 20;
/// What clang and flang add where the toolchain has it.
const OTHER_LIBRARIES: [&str; 4] = ["flang_rt.runtime", "m", "c", "clang_rt.builtins"];

pub(super) const RUNTIME_REMEDY: &str = ">>> OpenMP's device runtime is libompdevice.a, in the toolchain's \
    lib/amdgcn-amd-amdhsa; up to LLVM 20 it is lib/libomptarget.devicertl.a\n\
    >>> install it there, or name its folder with -Xoffload-linker -LDIR or --offload-linker-arg=-LDIR";
const FORTRAN_REMEDY: &str = ">>> this is in flang's runtime for the GPU, libflang_rt.runtime.a, in the toolchain's \
    lib/clang/RELEASE/lib/amdgcn-amd-amdhsa\n\
    >>> install it there, or name the file with -Xoffload-linker or --offload-linker-arg";
const FLANG_ON_HOST_REMEDY: &str = ">>> flang calls a GPU's runtime on every device, and LLVM has none for the host\n\
    >>> link an archive that defines its functions, such as one of offld's examples/openmp/flang_on_host.c";
const C_REMEDY: &str = ">>> this is in the C library for the GPU, libc.a, in the toolchain's lib/amdgcn-amd-amdhsa\n\
    >>> install it there, or name the file with -Xoffload-linker or --offload-linker-arg";

/// Lets a device link's `-l` find the toolchain's libraries, and adds those that its line does not name.
/// They are archives, so only what is needed is loaded.
pub(super) fn add(device: &mut LinkCommand, compiler: &NewestBitcode, session: &Session<'_>) -> Result<()> {
    let host = session.command;
    let llvm = session.services.backend.find_llvm(&device.lto, compiler).ok();
    let of_llvm = llvm.as_ref().map(folders_of).unwrap_or_default();
    // Clang gives the host link the folders of its own libraries, and the devices' are in them or beside them.
    let of_host = host.search.directories.iter().flat_map(|folder| [folder.clone(), folder.join("..")]);
    let of_host = for_triples(of_host.collect());
    let is_compilers = llvm.as_ref().is_some_and(|llvm| llvm.version.is_none_or(|it| it == compiler.version));
    let folders = if is_compilers { [of_llvm, of_host].concat() } else { [of_host, of_llvm].concat() };

    // No host library has the runtime's name, so it may be in any folder.
    let mut anywhere = [&device.search.directories[..], &folders, &host.search.directories].concat();
    anywhere.extend(llvm.iter().flat_map(library_folders));
    let is_asked_for = device.requests.iter().any(|request| is_search_for(request, RUNTIME));
    let name = if compiler.version > LAST_WITH_FAT_RUNTIME || is_asked_for { RUNTIME } else { FAT_RUNTIME };
    let runtime = find(name, &anywhere);
    if is_asked_for {
        let Some(runtime) = &runtime else {
            return Err(Diagnostics::error(format!(
                "{}: its OpenMP code needs the device runtime of LLVM {}, and there is no libompdevice.a\n\
                 {RUNTIME_REMEDY}",
                compiler.file, compiler.version
            )));
        };
        for request in device.requests.iter_mut().filter(|request| is_search_for(request, RUNTIME)) {
            request.source = Source::File(runtime.clone());
        }
    }

    let mut found = Vec::new();
    if !host.requests.iter().any(|request| names(request, FAT_RUNTIME)) && !is_named(device, name) {
        found.extend(runtime);
    }
    for name in OTHER_LIBRARIES {
        if !is_named(device, name) {
            found.extend(find(name, &folders));
        }
    }
    for path in found {
        device.requests.push(Request { source: Source::File(path), flags: InputFlags::default(), static_only: true });
    }
    device.search.default_directories.extend(folders);
    Ok(())
}

/// Whether `input` is a member of the runtime that LLVM 19 and 20 put on the host's line.
pub(super) fn is_runtime(input: &Input<'_>) -> bool {
    input.name.path.ends_with(file_name(FAT_RUNTIME))
}

/// What to do about an undefined symbol that one of these libraries defines.
pub(super) fn remedy_for(symbol: &[u8]) -> Option<&'static str> {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| symbol.starts_with(start.as_bytes()));
    if starts_with(&["__kmpc_", "__llvm_omp_", "omp_get_", "omp_is_", "omp_set_"]) {
        Some(RUNTIME_REMEDY)
    } else if starts_with(&["_FortranA"]) {
        Some(FORTRAN_REMEDY)
    } else if ["printf", "fprintf", "puts", "putchar", "malloc", "free"].iter().any(|name| name.as_bytes() == symbol) {
        Some(C_REMEDY)
    } else {
        None
    }
}

/// The same for the host as a device.
pub(super) fn remedy_on_host_device(symbol: &[u8]) -> Option<&'static str> {
    if symbol == b"__kmpc_target_init" { Some(FLANG_ON_HOST_REMEDY) } else { None }
}

/// Where an LLVM keeps its libraries for AMDGPU.
fn folders_of(llvm: &Llvm) -> Vec<PathBuf> {
    let is_own = |name: &str| llvm.version.is_none_or(|version| name.split('.').next() == Some(&version.to_string()));
    let mut folders = Vec::new();
    for folder in library_folders(llvm) {
        let resources = entries(&folder.join("clang"), is_own);
        folders.push(folder);
        folders.extend(resources.iter().map(|resources| resources.join("lib")));
    }
    for_triples(folders)
}

fn library_folders(llvm: &Llvm) -> [PathBuf; 2] {
    ["lib", "lib64"].map(|name| llvm.prefix.join(name))
}

/// The folders in `parents` that are named after an AMDGPU triple.
fn for_triples(parents: Vec<PathBuf>) -> Vec<PathBuf> {
    let folders = parents.iter().flat_map(|parent| TRIPLES.map(|triple| parent.join(triple)));
    folders.filter_map(|folder| folder.canonicalize().ok()).collect()
}

fn find(library: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(file_name(library))).find(|path| path.is_file())
}

fn is_named(command: &LinkCommand, library: &str) -> bool {
    command.requests.iter().any(|request| names(request, library))
}

fn names(request: &Request, library: &str) -> bool {
    match &request.source {
        Source::File(path) => path.ends_with(Path::new(&file_name(library))),
        _ => is_search_for(request, library),
    }
}

fn is_search_for(request: &Request, library: &str) -> bool {
    matches!(&request.source, Source::Library(name) if name == library)
}

fn file_name(library: &str) -> String {
    format!("lib{library}.a")
}
