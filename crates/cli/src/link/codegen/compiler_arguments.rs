//! Translates the options of `LLVMgold.so` into arguments of `clang -cc1`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use offld_linker::{Diagnostics, Result};

use super::job::OutputFileType;
use super::plugin_options::split;
use super::toolchain::Llvm;
use crate::options::LinkCommand;
use crate::support::errors::cannot;

/// Clang labels its own warnings, so it is also clang that must fail on them or leave them out.
pub(crate) const FATAL_WARNINGS: &str = "-Werror";
pub(crate) const NO_WARNINGS: &str = "-w";
/// The next argument is a file in a folder that clang does not make.
pub(crate) const SPLIT_DWARF_OUTPUT: &str = "-split-dwarf-output";

/// Plugin options that only divide, speed up or check the work, or state what the compiler does anyway.
const NOT_FOR_THE_COMPILER: [&str; 13] = [
    "thinlto",
    "jobs",
    "lto-partitions",
    "cache-dir",
    "cache-policy",
    "new-pass-manager",
    "unifiedlto",
    "save-temps",
    "whole-program-visibility",
    "-function-sections",
    "-data-sections",
    "-force-import-all",
    "-avail-extern-to-local",
];

pub(crate) fn translate(
    llvm: &Llvm,
    command: &LinkCommand,
    options: &[OsString],
    output_file_type: OutputFileType,
) -> Result<Vec<OsString>> {
    let asks_for = |name: &str| options.iter().any(|option| option == name);
    let model = if output_file_type == OutputFileType::Executable { "static" } else { "pic" };
    let actions = [("emit-llvm", "-emit-llvm-bc"), ("emit-asm", "-S")];
    let last_action = options.iter().rev().find_map(|option| actions.iter().find(|(name, _)| option == name));
    let action = last_action.map_or("-emit-obj", |(_, action)| action);
    let fixed = ["-mrelocation-model", model, "-ffunction-sections", "-fdata-sections", action];
    let mut arguments = Vec::from(fixed.map(OsString::from));
    if command.lto.no_warnings {
        arguments.push(NO_WARNINGS.into());
    } else if command.options.checks.fatal_warnings {
        arguments.push(FATAL_WARNINGS.into());
    }
    for option in options {
        // Clang's driver passes this with every -fprofile-use, and most profiles hold nothing for LTO.
        if let ("cs-profile-path", path) = split(option)
            && !asks_for("cs-profile-generate")
            && !is_context_sensitive(path.as_ref())?
        {
            continue;
        }
        let Some(translated) = translate_one(option) else {
            return Err(Diagnostics::error(format!(
                "-plugin-opt={} needs LLVMgold.so, and {} has none",
                option.display(),
                llvm.prefix.display()
            )));
        };
        arguments.extend(translated);
    }
    Ok(arguments)
}

/// `None` if only the plugin can do what `option` asks.
pub(crate) fn translate_one(option: &OsStr) -> Option<Vec<OsString>> {
    let (name, value) = split(option);
    let joined = |start: &str| vec![OsString::from_iter([start.as_ref(), value])];
    let separate = |flag: &str| vec![flag.into(), value.into()];
    let is_on = !matches!(value.as_bytes(), b"0" | b"false");
    let flag = |flag: &str| if is_on { vec![flag.into()] } else { Vec::new() };
    Some(match name {
        "O0" | "O1" => vec![format!("-{name}").into()],
        "O2" | "O3" => vec![format!("-{name}").into(), "-vectorize-loops".into(), "-vectorize-slp".into()],
        "mcpu" => separate("-target-cpu"),
        "-mattr" => {
            let features = value.as_bytes().split(|byte| *byte == b',');
            features.flat_map(|feature| ["-target-feature".into(), OsStr::from_bytes(feature).into()]).collect()
        }
        "emit-llvm" | "emit-asm" => Vec::new(),
        "-addrsig" => flag("-faddrsig"),
        "-basic-block-sections" => joined("-fbasic-block-sections="),
        "-basic-block-address-map" => flag("-fbasic-block-address-map"),
        "-unique-basic-block-section-names" => flag("-funique-basic-block-section-names"),
        "disable-verify" => flag("-disable-llvm-verifier"),
        "-stack-size-section" => flag("-fstack-size-section"),
        "-emulated-tls" => flag("-femulated-tls"),
        "-enable-tlsdesc" => flag("-enable-tlsdesc"),
        "-debugger-tune" => joined("-debugger-tuning="),
        "-code-model" => joined("-mcmodel="),
        "sample-profile" => joined("-fprofile-sample-use="),
        "load-pass-plugin" | "-load-pass-plugin" => joined("-fpass-plugin="),
        "-pass-remarks" => joined("-Rpass="),
        "-pass-remarks-missed" => joined("-Rpass-missed="),
        "-pass-remarks-analysis" => joined("-Rpass-analysis="),
        "opt-remarks-filename" | "-lto-pass-remarks-output" => separate("-opt-record-file"),
        "opt-remarks-format" => separate("-opt-record-format"),
        "opt-remarks-passes" => separate("-opt-record-passes"),
        // The counts are in the bitcode already, so clang's warning that it was given no profile is wrong.
        "opt-remarks-with-hotness" => vec!["-fdiagnostics-show-hotness".into(), "-Wno-option-ignored".into()],
        "opt-remarks-hotness-threshold" => {
            [joined("-fdiagnostics-hotness-threshold="), vec!["-Wno-option-ignored".into()]].concat()
        }
        "dwo_dir" => {
            let file = OsString::from(Path::new(value).join("0.dwo"));
            vec!["-split-dwarf-file".into(), file.clone(), SPLIT_DWARF_OUTPUT.into(), file]
        }
        "stats-file" => joined("-stats-file="),
        "time-trace" => joined("-ftime-trace="),
        "time-trace-granularity" => joined("-ftime-trace-granularity="),
        "debug-pass-manager" => flag("-fdebug-pass-manager"),
        "-time-passes" => flag("-ftime-report"),
        _ if NOT_FOR_THE_COMPILER.contains(&name) => Vec::new(),
        _ if name.starts_with('-') => vec!["-mllvm".into(), option.into()],
        _ => return None,
    })
}

/// An indexed profile starts with its magic number and its version, whose top bits say what kind it is.
pub(crate) fn is_context_sensitive(profile: &Path) -> Result<bool> {
    const CONTEXT_SENSITIVE: u64 = 1 << 57;
    let mut header = [[0; 8]; 2];
    let read = File::open(profile).and_then(|mut file| file.read_exact(header.as_flattened_mut()));
    read.map_err(|error| cannot("read", profile, &error))?;
    let [_magic, version] = header;
    Ok(u64::from_le_bytes(version) & CONTEXT_SENSITIVE != 0)
}
