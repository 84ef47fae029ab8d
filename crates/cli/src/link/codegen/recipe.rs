//! Turns a link's LTO options into the arguments of the generator that was found.
//!
//! Options are kept as `LLVMgold.so` spells them, so the plugin takes them as they are. `compiler_arguments`
//! translates them for the compiler.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use offld_linker::{Diagnostics, Result};

use super::backend::Backend;
use super::job::{OutputFileType, Recipe, Route};
use super::plugin_options::{final_extension, split};
use super::toolchain::Llvm;
use super::{compiler_arguments, side_files};
use crate::options::{Distributor, LinkCommand};

const DEFAULT_LEVEL: u8 = 2;
/// The first clang that merges bitcode into bitcode.
const MERGING_CLANG: u32 = 17;

/// The recipe for `llvm`. `options` are plugin options, and `side_name` is what side files are named after.
pub(super) fn for_llvm(
    llvm: &Llvm,
    command: &LinkCommand,
    backend: &dyn Backend,
    mut options: Vec<OsString>,
    triple: String,
    output_file_type: OutputFileType,
    side_name: OsString,
) -> Result<Recipe> {
    if let Some(option) = options.iter().find(|option| split(option).0.starts_with("thinlto-")) {
        return Err(Diagnostics::error(format!(
            "-plugin-opt={}: offld does not know this option of ThinLTO",
            option.display()
        )));
    }
    let is_final = options.iter().any(|option| final_extension(option).is_some());
    if is_final {
        // There is one output, so there must be one part.
        options.retain(|option| split(option).0 != "lto-partitions");
    }
    let saves_temporaries = options.iter().any(|option| option == "save-temps");
    let side_files = if saves_temporaries { Some(side_name) } else { None };
    let is_cacheable = !options.iter().any(|option| side_files::is_writer(option));
    let mut fingerprint = String::new();
    if command.offload.cache_directory.is_some() {
        fingerprint = hashes_of_named_files(&options) + &backend.fingerprint(llvm);
        // The compiler of a ThinLTO distributor and its arguments decide the code too.
        let thin_lto = &command.lto.distribution.thin_lto;
        if thin_lto.program.is_some() {
            let Distributor { compiler, leading_arguments, compiler_arguments, .. } = thin_lto;
            fingerprint += &format!("{compiler:?} {leading_arguments:?} {compiler_arguments:?}");
        }
    }
    options.insert(0, format!("O{}", command.lto.level.unwrap_or(DEFAULT_LEVEL)).into());
    let route = if llvm.is_plugin {
        Route::LlvmPlugin
    } else if llvm.version.is_some_and(|version| version < MERGING_CLANG) {
        Route::OldCompiler
    } else {
        Route::Compiler
    };
    let arguments = if llvm.is_plugin {
        options
    } else {
        compiler_arguments::translate(llvm, command, &options, output_file_type)?
    };
    Ok(Recipe {
        route,
        program: llvm.generator.clone().into(),
        fingerprint,
        arguments,
        triple,
        output_file_type,
        is_final,
        side_files,
        is_cacheable,
        distribution: command.lto.distribution.clone(),
    })
}

/// Neither route can set the two levels apart. Clang's driver never does.
pub(super) fn check_levels(command: &LinkCommand, warnings: &mut Diagnostics) {
    let level = command.lto.level.unwrap_or(DEFAULT_LEVEL);
    if let Some(other) = command.lto.code_generation_level
        && other != level
    {
        warnings
            .add_warning(format!("--lto-CGO{other} has no effect: code is generated at the level of --lto-O{level}"));
    }
}

/// Profiles and pass plugins decide the code too, so the key of the cache covers any value that names a file.
fn hashes_of_named_files(options: &[OsString]) -> String {
    let mut hashes = String::new();
    for option in options {
        let path = Path::new(split(option).1);
        if path.is_file()
            && let Ok(contents) = fs::read(path)
        {
            hashes += &blake3::hash(&contents).to_string();
        }
    }
    hashes
}
