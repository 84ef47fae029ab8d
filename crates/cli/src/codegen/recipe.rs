//! Turns a link's LTO options into the arguments of the generator that was found.
//!
//! Options are kept as `LLVMgold.so` spells them, so the plugin takes them as they are and the compiler needs a
//! translation.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use offld_linker::{Diagnostics, Result};

use super::job::{Product, Recipe, Route};
use super::toolchain::Llvm;
use crate::command::LinkCommand;

const DEFAULT_LEVEL: u8 = 2;
/// The first clang that merges bitcode into bitcode.
const MERGING_CLANG: u32 = 17;

/// Options that make the generator write files for the user.
const WRITERS: [&str; 7] = [
    "save-temps",
    "opt-remarks-filename",
    "dwo_dir",
    "stats-file",
    "time-trace",
    "cache-dir",
    "-lto-pass-remarks-output",
];
/// Plugin options that only divide, speed up or check the work, or state what the compiler does anyway.
const NOT_FOR_THE_COMPILER: [&str; 14] = [
    "thinlto",
    "jobs",
    "lto-partitions",
    "cache-dir",
    "cache-policy",
    "new-pass-manager",
    "disable-verify",
    "unifiedlto",
    "save-temps",
    "whole-program-visibility",
    "-function-sections",
    "-data-sections",
    "-force-import-all",
    "-avail-extern-to-local",
];

/// The recipe for `llvm`. `options` are plugin options, and `side_name` is what side files are named after.
pub(super) fn for_llvm(
    llvm: &Llvm,
    command: &LinkCommand,
    mut options: Vec<OsString>,
    triple: String,
    product: Product,
    side_name: OsString,
) -> Result<Recipe> {
    let has = |options: &[OsString], wanted: &[&str]| options.iter().any(|option| wanted.contains(&split(option).0));
    if let Some(option) = options.iter().find(|option| split(option).0.starts_with("thinlto-")) {
        return Err(Diagnostics::error(format!(
            "-plugin-opt={}: distributed ThinLTO is not supported",
            option.display()
        )));
    }
    let is_final = has(&options, &["emit-llvm", "emit-asm"]);
    let side_files = has(&options, &WRITERS).then_some(side_name);
    let fingerprint = command.offload.cache_directory.as_ref().map(|_| fingerprint(llvm, &options)).unwrap_or_default();
    options.insert(0, format!("O{}", command.lto.level.unwrap_or(DEFAULT_LEVEL)).into());
    let (route, arguments) = if llvm.is_plugin {
        (Route::LlvmPlugin, options)
    } else {
        let is_old = llvm.version.is_some_and(|version| version < MERGING_CLANG);
        (if is_old { Route::OldCompiler } else { Route::Compiler }, compiler_arguments(llvm, &options, product)?)
    };
    Ok(Recipe {
        route,
        program: llvm.generator.clone().into(),
        fingerprint,
        arguments,
        triple,
        product,
        is_final,
        side_files,
    })
}

/// Neither route can set the two levels apart. Clang's driver never does.
pub(super) fn check_levels(command: &LinkCommand, warnings: &mut Diagnostics) {
    let level = command.lto.level.unwrap_or(DEFAULT_LEVEL);
    if let Some(other) = command.lto.code_generation_level.filter(|other| *other != level) {
        warnings
            .add_warning(format!("--lto-CGO{other} has no effect: code is generated at the level of --lto-O{level}"));
    }
}

/// The name of an option, and what follows its `=`.
pub(super) fn split(option: &OsStr) -> (&str, &OsStr) {
    let mut parts = option.as_bytes().splitn(2, |byte| *byte == b'=');
    let name = parts.next().and_then(|name| str::from_utf8(name).ok()).unwrap_or_default();
    let name = name.strip_prefix('-').filter(|rest| rest.starts_with('-')).unwrap_or(name);
    (name, OsStr::from_bytes(parts.next().unwrap_or_default()))
}

/// Covers profiles and pass plugins too: any value that names a file.
fn fingerprint(llvm: &Llvm, options: &[OsString]) -> String {
    let files = options.iter().map(|option| split(option).1).filter(|path| std::path::Path::new(path).is_file());
    let hashes = files.flat_map(std::fs::read).map(|contents| blake3::hash(&contents).to_string());
    hashes.chain([llvm.fingerprint()]).collect()
}

fn compiler_arguments(llvm: &Llvm, options: &[OsString], product: Product) -> Result<Vec<OsString>> {
    let model = if product == Product::Executable { "static" } else { "pic" };
    let asks_for = |name: &str| options.iter().any(|option| option == name);
    let actions = [("emit-llvm", "-emit-llvm-bc"), ("emit-asm", "-S")];
    let action = actions.into_iter().find(|(name, _)| asks_for(name)).map_or("-emit-obj", |(_, action)| action);
    let fixed = ["-mrelocation-model", model, "-ffunction-sections", "-fdata-sections", action];
    let mut arguments = Vec::from(fixed.map(OsString::from));
    for option in options {
        let (name, value) = split(option);
        let joined = |start: &str| vec![OsString::from_iter([start.as_ref(), value])];
        let is_on = !matches!(value.as_bytes(), b"0" | b"false");
        let flag = |flag: &str| Vec::from_iter(is_on.then(|| flag.into()));
        arguments.extend(match name {
            "O0" | "O1" => vec![format!("-{name}").into()],
            "O2" | "O3" => vec![format!("-{name}").into(), "-vectorize-loops".into(), "-vectorize-slp".into()],
            "mcpu" => vec!["-target-cpu".into(), value.into()],
            "-mattr" => {
                let features = value.as_bytes().split(|byte| *byte == b',');
                features.flat_map(|feature| ["-target-feature".into(), OsStr::from_bytes(feature).into()]).collect()
            }
            "emit-llvm" | "emit-asm" => Vec::new(),
            "-addrsig" => flag("-faddrsig"),
            "-stack-size-section" => flag("-fstack-size-section"),
            "-emulated-tls" => flag("-femulated-tls"),
            "-enable-tlsdesc" => flag("-enable-tlsdesc"),
            "-debugger-tune" => joined("-debugger-tuning="),
            "-code-model" => joined("-mcmodel="),
            "sample-profile" => joined("-fprofile-sample-use="),
            "load-pass-plugin" | "-load-pass-plugin" => joined("-fpass-plugin="),
            _ if NOT_FOR_THE_COMPILER.contains(&name) => Vec::new(),
            _ if name.starts_with('-') => vec!["-mllvm".into(), option.clone()],
            _ => {
                let (option, prefix) = (option.display(), llvm.prefix.display());
                return Err(Diagnostics::error(format!(
                    "-plugin-opt={option} needs LLVMgold.so, and {prefix} has none"
                )));
            }
        });
    }
    Ok(arguments)
}
