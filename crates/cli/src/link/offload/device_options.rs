//! Decides the options of the device links inside a host link.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use offld_amdgpu::{Internalize, triple_includes};
use offld_linker::options::{BuildId, Policy, Strip};
use offld_linker::{InputFlags, Request, Source};

use super::images::HOST_DEVICE;
use super::targets::TargetInputs;
use crate::link::codegen::toolchain;
use crate::options::{Invocation, LinkCommand, LtoMode};

/// How the names start of the host's LLVM options that are meant for the devices too.
const SHARED_OPTIONS: [&str; 3] = ["amdgpu", "amdhsa", "pass-remarks"];

/// The image of the host as a device must use its own copy of each function and variable, not the program's.
const HOST_DEVICE_WORDS: [&str; 3] = ["-Bsymbolic", "--no-undefined", "--eh-frame-hdr"];

/// The command line of a target's device link: what clang gave it, if anything, and then what the host's line adds.
pub(super) fn words(host: &LinkCommand, part: &TargetInputs<'_>) -> Vec<OsString> {
    let mut words = if part.has_clangs_line() { part.words.clone() } else { vec!["-shared".into()] };
    if part.is_host_device() {
        words.extend(HOST_DEVICE_WORDS.map(OsString::from));
    }
    for argument in &host.offload.triple_arguments {
        let is_meant = if argument.triple.starts_with(HOST_DEVICE) {
            part.is_host_device()
        } else {
            !part.is_host_device() && triple_includes(&argument.triple, &part.target.processor)
        };
        if is_meant {
            words.push(argument.word.clone());
        }
    }
    words.extend_from_slice(&host.offload.linker_arguments);
    words
}

/// Adds to such a line, once it is parsed, those of the host's options that make sense for a device.
pub(super) fn complete(invocation: &mut Invocation, host: &LinkCommand, part: &TargetInputs<'_>) {
    let is_clangs_line = part.has_clangs_line();
    // On clang's line they come from OFFLD_FLAGS, which the host link has too.
    if !is_clangs_line && (invocation.settings.reproduce.is_some() || invocation.settings.time_trace.is_some()) {
        invocation.diagnostics.add_warning(
            "--reproduce and --time-trace have no effect on a device link inside a host link\n\
             >>> pass them to the host link",
        );
    }
    if part.is_host_device() {
        inherit_for_host_device(&mut invocation.command, host);
        return;
    }
    if let Some(runtime) = profile_runtime(host) {
        let request = Request { source: Source::File(runtime), flags: InputFlags::default(), static_only: true };
        invocation.command.requests.push(request);
    }
    inherit(&mut invocation.command, host, is_clangs_line);
}

fn inherit(device: &mut LinkCommand, host: &LinkCommand, is_clangs_line: bool) {
    device.verbose |= host.verbose;

    let own = std::mem::replace(&mut device.offload, host.offload.clone());
    if own.lto != LtoMode::Full {
        device.offload.lto = own.lto;
    }
    device.offload.partitions = own.partitions.or(host.offload.partitions);
    device.offload.exports.extend(own.exports);
    // Clang's line says for itself what to hide.
    let default = if is_clangs_line { Internalize::None } else { Internalize::All };
    let internalize = own.internalize.or(host.offload.internalize).unwrap_or(default);
    device.offload.internalize = Some(internalize);

    let options = &mut device.options;
    let lto = &mut device.lto;
    options.output.clone_from(&host.options.output);
    options.checks.no_demangle |= host.options.checks.no_demangle;
    options.checks.fatal_warnings |= host.options.checks.fatal_warnings && !lto.no_warnings;
    options.listings.collected |= host.options.listings.collected;
    if internalize != Internalize::Exports {
        options.checks.undefined.get_or_insert(Policy::Error);
    }
    // The runtime needs a code object's symbol table, so -s means no more than -S.
    if host.options.sections.strip != Strip::None && host.offload.debug_directory.is_none() {
        options.sections.strip = Strip::Debug;
    }

    lto.llvm_directory = lto.llvm_directory.take().or(host.lto.llvm_directory.clone());
    lto.plugin = lto.plugin.take().or(host.lto.plugin.clone());
    lto.level = lto.level.or(host.lto.level);
    lto.is_for_bundle = true;
    lto.no_warnings |= host.lto.no_warnings;
    let shared = host.lto.plugin_options.iter().filter(|option| is_for_devices(option));
    let unsaid: Vec<_> = shared.filter(|option| !lto.plugin_options.contains(option)).cloned().collect();
    lto.plugin_options.splice(..0, unsaid);
}

fn inherit_for_host_device(device: &mut LinkCommand, host: &LinkCommand) {
    let own = std::mem::replace(&mut device.offload, host.offload.clone());
    device.offload.exports.extend(own.exports);
    device.search.directories.extend_from_slice(&host.search.directories);
    device.search.sysroot.clone_from(&host.search.sysroot);

    let options = &mut device.options;
    options.output = OsString::from_iter([host.options.output.as_os_str(), ".".as_ref(), HOST_DEVICE.as_ref()]).into();
    options.dynamic.run_paths.extend_from_slice(&host.options.dynamic.run_paths);
    options.checks.no_demangle |= host.options.checks.no_demangle;
    options.checks.fatal_warnings |= host.options.checks.fatal_warnings;
    options.listings.collected |= host.options.listings.collected;
    if host.offload.build_id && options.sections.build_id == BuildId::None {
        options.sections.build_id = BuildId::Fast(20);
    }
    if host.offload.debug_directory.is_none() {
        let for_devices = if host.offload.strip_debug { Strip::Debug } else { Strip::None };
        options.sections.strip = options.sections.strip.max(host.options.sections.strip).max(for_devices);
    }

    let lto = &mut device.lto;
    lto.llvm_directory = lto.llvm_directory.take().or(host.lto.llvm_directory.clone());
    lto.plugin = lto.plugin.take().or(host.lto.plugin.clone());
    lto.level = lto.level.or(host.lto.level);
}

fn is_for_devices(option: &OsStr) -> bool {
    let text = option.to_string_lossy();
    text == "save-temps" || SHARED_OPTIONS.iter().any(|start| text.trim_start_matches('-').starts_with(start))
}

/// The devices' profile runtime, if the host links its own from a resource folder that has both.
fn profile_runtime(host: &LinkCommand) -> Option<PathBuf> {
    host.requests.iter().find_map(|request| {
        let Source::File(path) = &request.source else { return None };
        if !path.file_name()?.as_encoded_bytes().starts_with(b"libclang_rt.profile") {
            return None;
        }
        // The path is RESOURCES/lib/SYSTEM/FILE.
        toolchain::device_profile_runtime(path.ancestors().nth(3)?)
    })
}
