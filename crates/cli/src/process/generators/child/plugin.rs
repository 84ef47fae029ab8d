//! The linker's side of the GNU linker plugin interface, for `LLVMgold.so` and GCC's `liblto_plugin.so`.
//!
//! Symbols were resolved in the parent, so this only hands the modules over, answers with the resolutions and collects
//! the objects. The interface passes no context to its callbacks, hence the one static.
#![allow(unsafe_code)]

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use offld_linker::SymbolResolution;

use super::plugin_api::{ClaimHook, FAILED, Hook, InputFile, OK, Status, Symbol, Tag, Transfer};
use super::workplace::{Workplace, complain, in_file};
use crate::link::codegen::job::{OutputFileType, Route};
use crate::link::codegen::plugin_options::final_extension;

unsafe extern "C" {
    fn dprintf(descriptor: c_int, format: *const c_char, ...) -> c_int;
}

struct Host {
    workplace: &'static Workplace,
    names: Vec<CString>,
    claim: OnceLock<ClaimHook>,
    all_symbols_read: OnceLock<Hook>,
    cleanup: OnceLock<Hook>,
}

static HOST: OnceLock<Host> = OnceLock::new();

fn host() -> &'static Host {
    HOST.wait()
}

pub(super) fn generate(workplace: &'static Workplace) -> io::Result<()> {
    let names = module_names(workplace)?;
    let host = HOST.get_or_init(|| Host {
        workplace,
        names,
        claim: OnceLock::new(),
        all_symbols_read: OnceLock::new(),
        cleanup: OnceLock::new(),
    });
    load(workplace)?;
    let (Some(claim), Some(all_symbols_read)) = (host.claim.get(), host.all_symbols_read.get()) else {
        return Err(io::Error::other("the plugin does not generate code"));
    };
    for (index, module) in workplace.job.modules.iter().enumerate() {
        let mut file = host.input_file(index + 1);
        // LLVM asks for a view. GCC reads the file, and only during this call.
        let opened;
        if workplace.job.recipe.route == Route::GccPlugin {
            opened = File::open(OsStr::from_bytes(host.names[index].as_bytes()))?;
            file.descriptor = opened.as_raw_fd();
        }
        // Of an object that has bytecode only for devices, GCC's plugin takes note without claiming it.
        let must_claim = workplace.job.recipe.route != Route::GccPlugin || !module.symbols.is_empty();
        let mut claimed = 0;
        // SAFETY: the plugin registered this hook, and both pointers are valid for the call.
        if unsafe { claim(&file, &mut claimed) } != OK || (must_claim && claimed == 0) {
            return Err(io::Error::other(format!("the plugin cannot read {}", module.name)));
        }
    }
    // SAFETY: the plugin registered these hooks, and they take no arguments.
    let succeeded = unsafe { all_symbols_read() == OK && host.cleanup.get().is_none_or(|cleanup| cleanup() == OK) };
    if !succeeded {
        return Err(io::Error::other("the plugin failed"));
    }
    if asks_for_bitcode(workplace) {
        let optimized = workplace.final_output().with_extension("0.5.precodegen.bc");
        std::fs::rename(&optimized, workplace.final_output()).map_err(|error| in_file("read", &optimized, &error))?;
    }
    Ok(())
}

/// The plugin's own `emit-llvm` stops before the optimizer, and lld's after it. So we take a saved temporary file.
fn asks_for_bitcode(workplace: &Workplace) -> bool {
    let recipe = &workplace.job.recipe;
    recipe.is_final && recipe.arguments.iter().rev().find_map(|option| final_extension(option)) == Some("bc")
}

/// GCC's compilers open the modules by name. ThinLTO only needs the names to differ.
fn module_names(workplace: &Workplace) -> io::Result<Vec<CString>> {
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for (index, module) in workplace.job.modules.iter().enumerate() {
        let name = if workplace.job.recipe.route == Route::GccPlugin {
            workplace.stage(&format!("{index}.o"), &module.bytes)?
        } else if seen.insert(&module.name) {
            PathBuf::from(&module.name)
        } else {
            PathBuf::from(format!("{}.{index}", module.name))
        };
        names.push(CString::new(name.as_os_str().as_bytes())?);
    }
    Ok(names)
}

fn load(workplace: &Workplace) -> io::Result<()> {
    let recipe = &workplace.job.recipe;
    let mut options = recipe.arguments.clone();
    if recipe.route == Route::LlvmPlugin {
        // First, so that the user's own count wins.
        options.insert(0, format!("jobs={}", workplace.threads).into());
        // Of the options that choose the kind of output, the last counts.
        if asks_for_bitcode(workplace) {
            options.push("save-temps".into());
        } else if recipe.is_final {
            options.push("emit-asm".into());
        }
    } else if recipe.output_file_type == OutputFileType::Relocatable {
        options.push("-linker-output-known".into());
        let mut flags = std::env::var_os("COLLECT_GCC_OPTIONS").unwrap_or_default();
        flags.push(" '-flinker-output=nolto-rel'");
        // SAFETY: no other thread exists before the plugin is loaded.
        unsafe { std::env::set_var("COLLECT_GCC_OPTIONS", flags) };
    }
    // The plugin names its temporary files after this.
    let output = match &recipe.side_files {
        Some(stem) if !recipe.is_final => stem.clone(),
        _ => workplace.final_output().into(),
    };

    let mut transfers = callbacks();
    transfers.push(Transfer(Tag::LinkerOutput, std::ptr::without_provenance(recipe.output_file_type as usize)));
    transfers.push(Transfer(Tag::OutputName, lasting_string(output.as_bytes()).cast()));
    transfers.extend(options.iter().map(|option| Transfer(Tag::Option, lasting_string(option.as_bytes()).cast())));
    transfers.push(Transfer(Tag::End, std::ptr::null()));

    let path = Path::new(&recipe.program);
    let refused = |error: libloading::Error| {
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        io::Error::other(format!("cannot load the plugin {}: {cause}", path.display()))
    };
    // SAFETY: a linker plugin exports `onload` with this signature. It stays loaded, as do the strings that it got.
    let status = unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).map_err(refused)?));
        library.get::<unsafe extern "C" fn(*const Transfer) -> Status>("onload").map_err(refused)?(transfers.as_ptr())
    };
    if status == OK { Ok(()) } else { Err(io::Error::other(format!("the plugin {} did not start", path.display()))) }
}

/// The message callback comes first, as plugins report trouble with later entries through it.
fn callbacks() -> Vec<Transfer> {
    vec![
        Transfer(Tag::Message, message as _),
        Transfer(Tag::ApiVersion, std::ptr::without_provenance(1)),
        Transfer(Tag::RegisterClaimFileHook, register_claim as _),
        Transfer(Tag::RegisterAllSymbolsReadHook, register_all_symbols_read as _),
        Transfer(Tag::RegisterCleanupHook, register_cleanup as _),
        Transfer(Tag::AddSymbols, add_symbols as _),
        Transfer(Tag::GetSymbols, get_symbols as _),
        Transfer(Tag::GetSymbolsV2, get_symbols as _),
        Transfer(Tag::GetSymbolsV3, get_symbols as _),
        Transfer(Tag::GetWrapSymbols, get_redefined_symbols as _),
        Transfer(Tag::GetInputFile, get_input_file as _),
        Transfer(Tag::GetView, get_view as _),
        Transfer(Tag::AddInputFile, add_input_file as _),
        Transfer(Tag::ReleaseInputFile, accept as _),
        // These name libraries that are on the command line already, where they stay searchable.
        Transfer(Tag::AddInputLibrary, accept as _),
        Transfer(Tag::SetExtraLibraryPath, accept as _),
    ]
}

fn lasting_string(bytes: &[u8]) -> *const c_char {
    [bytes, b"\0"].concat().leak().as_ptr().cast()
}

impl Host {
    fn input_file(&self, handle: usize) -> InputFile {
        let size = self.workplace.job.modules[handle - 1].bytes.len() as i64;
        let descriptor = self.workplace.exchange.as_raw_fd();
        InputFile { name: self.names[handle - 1].as_ptr(), descriptor, offset: 0, size, handle }
    }
}

extern "C" fn register_claim(hook: ClaimHook) -> Status {
    host().claim.set(hook).map_or(FAILED, |()| OK)
}

extern "C" fn register_all_symbols_read(hook: Hook) -> Status {
    host().all_symbols_read.set(hook).map_or(FAILED, |()| OK)
}

extern "C" fn register_cleanup(hook: Hook) -> Status {
    host().cleanup.set(hook).map_or(FAILED, |()| OK)
}

extern "C" fn accept(_: *const c_void) -> Status {
    OK
}

extern "C" fn add_symbols(_handle: usize, _count: c_int, _symbols: *const Symbol) -> Status {
    OK
}

unsafe extern "C" fn get_symbols(handle: usize, count: c_int, symbols: *mut Symbol) -> Status {
    let resolutions: HashMap<_, _> = host().workplace.job.modules[handle - 1].symbols.iter().copied().collect();
    for index in 0..count as usize {
        // SAFETY: the plugin passes `count` symbols.
        let symbol = unsafe { &mut *symbols.add(index) };
        // SAFETY: the plugin names each symbol by a C string.
        let name = unsafe { CStr::from_ptr(symbol.name) };
        symbol.resolve(resolutions.get(name.to_bytes()).copied());
    }
    OK
}

unsafe extern "C" fn get_redefined_symbols(count: *mut u64, names: *mut *const *const c_char) -> Status {
    let symbols = host().workplace.job.modules.iter().flat_map(|module| &module.symbols);
    let redefined = symbols.filter(|(_, resolution)| *resolution == SymbolResolution::Redefined);
    let list = redefined.map(|(name, _)| lasting_string(name)).collect::<Vec<_>>().leak();
    // SAFETY: the plugin passes two places for the results.
    unsafe {
        count.write(list.len() as u64);
        names.write(list.as_ptr());
    }
    OK
}

unsafe extern "C" fn get_input_file(handle: usize, file: *mut InputFile) -> Status {
    // SAFETY: the plugin passes a place for the result.
    unsafe { file.write(host().input_file(handle)) };
    OK
}

unsafe extern "C" fn get_view(handle: usize, view: *mut *const u8) -> Status {
    // SAFETY: the plugin passes a place for the result.
    unsafe { view.write(host().workplace.job.modules[handle - 1].bytes.as_ptr()) };
    OK
}

unsafe extern "C" fn add_input_file(path: *const c_char) -> Status {
    if host().workplace.job.recipe.is_final {
        return OK;
    }
    // SAFETY: the plugin passes a C string.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()));
    // GCC ignores our status, and must not go on without an object.
    if let Err(error) = host().workplace.deliver(path) {
        std::process::exit(complain(error).into());
    }
    OK
}

/// In C this is variadic, which stable Rust cannot define. Linux's 64-bit ABIs pass the first four integers and
/// pointers of a variadic call as they would named ones, and no message of either plugin has more.
unsafe extern "C" fn message(level: c_int, format: *const c_char, a: usize, b: usize, c: usize, d: usize) -> Status {
    const INFO: c_int = 0;
    const WARNING: c_int = 1;
    const ERROR: c_int = 2;
    let workplace = host().workplace;
    // GCC's warnings never fail a link of GNU ld's, not even under --fatal-warnings.
    let is_llvm = workplace.job.recipe.route == Route::LlvmPlugin;
    let descriptor = if is_llvm && level == WARNING { workplace.warnings.as_raw_fd() } else { libc::STDERR_FILENO };
    // SAFETY: the plugin passes a C string.
    let text = unsafe { CStr::from_ptr(format) }.to_bytes();
    let label: &[u8] = if is_llvm && level == INFO { b"remark: " } else { b"" };
    // One write for the whole line, as ThinLTO reports from several threads.
    let line = [label, text.strip_prefix(b"LLVM gold plugin: ").unwrap_or(text), b"\n\0"].concat();
    // SAFETY: the plugin passes the arguments of its format, and `dprintf` reads only those that the format names.
    unsafe {
        if text.iter().filter(|byte| **byte == b'%').count() <= 4 {
            dprintf(descriptor, line.as_ptr().cast(), a, b, c, d);
        } else {
            dprintf(descriptor, c"%s".as_ptr(), line.as_ptr());
        }
    }
    if level >= ERROR {
        // SAFETY: `_exit` runs no destructors, which LLVM's other threads could still be relying on.
        unsafe { libc::_exit(1) };
    }
    OK
}
