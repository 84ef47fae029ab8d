//! What a device's code generator must be told about its target, where the command line does not say it.

use std::ffi::OsString;

use offld_amdgpu::CodeRequest;
use offld_linker::{Diagnostics, bitcode_identity};

use super::job::Module;
use super::plugin_options::{last_value, split};
use crate::options::LinkCommand;

/// The processor that `-plugin-opt=mcpu=` names.
pub(crate) fn named_processor(command: &LinkCommand) -> Option<&str> {
    last_value(&command.lto.plugin_options, "mcpu")?.to_str()
}

/// What messages call the target. Without a processor LLVM writes objects for none, so that draws a warning.
pub(super) fn label(
    request: &CodeRequest<'_>,
    command: &LinkCommand,
    triple: &str,
    warnings: &mut Diagnostics,
) -> String {
    if let Some(target) = request.target {
        return target.to_string();
    }
    match named_processor(command).or(versioned_architecture(triple)) {
        Some(name) => name.to_owned(),
        None => {
            let name = &request.modules[0].input.name;
            warnings.add_warning(format!(
                "{name}: the bitcode names no processor, so no GPU will load the output; pass -plugin-opt=mcpu=NAME"
            ));
            "amdgcn".to_owned()
        }
    }
}

/// The triple that says most about the processor, if any says something: `amdgpu11.00` rather than `amdgpu11`.
pub(super) fn narrowest_triple(modules: &[Module<'_>]) -> Option<String> {
    let triples = modules.iter().filter_map(|module| str::from_utf8(bitcode_identity(&module.bytes)?.triple).ok());
    let versioned = triples.filter_map(|triple| Some((versioned_architecture(triple)?, triple)));
    versioned.max_by_key(|(architecture, _)| architecture.len()).map(|(_, triple)| triple.to_owned())
}

/// The first part of a triple such as `amdgpu11.00-amd-amdhsa`.
fn versioned_architecture(triple: &str) -> Option<&str> {
    let (architecture, _) = triple.split_once('-')?;
    let version = architecture.strip_prefix("amdgpu")?;
    if version.is_empty() { None } else { Some(architecture) }
}

/// The options for the processor and its features that the bitcode implies and the command line lacks.
pub(super) fn unstated_options(
    request: &CodeRequest<'_>,
    command: &LinkCommand,
    warnings: &mut Diagnostics,
) -> Vec<OsString> {
    let Some(target) = request.target else { return Vec::new() };
    let is_stated = |feature: &str| {
        let mut options = command.lto.plugin_options.iter().map(|option| split(option));
        options.any(|(name, value)| name == "-mattr" && value.to_string_lossy().contains(feature))
    };
    let mut options = Vec::new();
    if named_processor(command).is_none() {
        options.push(format!("mcpu={}", target.processor()).into());
    }
    for (feature, setting) in [("sramecc", target.sramecc), ("xnack", target.xnack)] {
        if let Some(is_on) = setting
            && !is_stated(feature)
        {
            options.push(format!("-mattr={}{feature}", if is_on { '+' } else { '-' }).into());
        }
    }
    if !is_stated("wavefrontsize") && needs_wave64(request, warnings) {
        options.push("-mattr=+wavefrontsize64".into());
    }
    options
}

/// Whether the functions that LLVM adds must have waves of 64. They state no size, so they take the command line's.
/// Among them are the kernels that run constructors and destructors, so files that have such decide.
fn needs_wave64(request: &CodeRequest<'_>, warnings: &mut Diagnostics) -> bool {
    let mut deciding: Vec<_> = request.modules.iter().filter(|module| module.wave_size.is_some()).collect();
    let Some(first) = deciding.first() else { return false };
    if deciding.iter().all(|module| module.wave_size == first.wave_size) {
        return first.wave_size == Some(64);
    }
    deciding.retain(|module| has_constructors(module.input.bytes));
    let with_size = |size| deciding.iter().find(|module| module.wave_size == Some(size));
    match (with_size(32), with_size(64)) {
        (Some(narrow), Some(wide)) => {
            warnings.add_warning(format!(
                "{} has device constructors or destructors for waves of 32 and {} for waves of 64, \
                 and one kernel runs them all\n>>> compile both with -mwavefrontsize64, or neither",
                narrow.input.name, wide.input.name
            ));
            false
        }
        (_, wide) => wide.is_some(),
    }
}

/// Bitcode keeps the names of its variables as plain bytes.
fn has_constructors(bitcode: &[u8]) -> bool {
    ["llvm.global_ctors", "llvm.global_dtors"]
        .iter()
        .any(|name| memchr::memmem::rfind(bitcode, name.as_bytes()).is_some())
}
