//! Runs the device links of a host link, with the options that are meant for them.

use std::collections::HashMap;
use std::ffi::OsString;

use offld_amdgpu::Internalize;
use offld_bundler::{Pieces, TargetId};
use offld_linker::options::{Policy, Strip};
use offld_linker::{Diagnostics, Input, OutputKind, Report, Result, Sink, load};

use super::targets::TargetInputs;
use super::{Offload, device_inputs};
use crate::arguments;
use crate::command::LinkCommand;
use crate::device_link::{self, DeviceTask};
use crate::repack::Repacker;
use crate::session::Session;

/// A command line for device links, and the files that it names.
struct DeviceLine<'a> {
    command: LinkCommand,
    named: Vec<Input<'a>>,
}

impl<'a> Offload<'a> {
    /// Links the device code of all targets at once. Gives their bundle, and what the links had to say.
    pub fn link(&self, session: &Session<'a>, repacker: &Repacker<'_>) -> Result<(Pieces<'a>, Report)> {
        let (code_objects, report) = self.code_objects(session)?;
        let _span = tracing::info_span!("bundle").entered();
        Ok((repacker.bundle(&code_objects)?, report))
    }

    /// Like [`link`](Self::link), but gives the code object of each target.
    pub fn code_objects(&self, session: &Session<'a>) -> Result<(Vec<(TargetId, &'a [u8])>, Report)> {
        let mut warnings = self.warnings.clone();
        let lines = self.read_lines(session, &mut warnings)?;
        let sinks: Vec<_> = self.targets.iter().map(|_| Sink::memory()).collect();
        let mut tasks = Vec::new();
        for (part, sink) in self.targets.iter().zip(&sinks) {
            let DeviceLine { command, named } = &lines[&part.words[..]];
            let inputs = device_inputs::join(part, named, command.ends_in_whole_archive, session.store)?;
            tasks.push(DeviceTask {
                command,
                target: stated_target(part),
                host_uses: self.host_uses.clone(),
                inputs,
                sink,
            });
        }
        let results = device_link::link_all(&tasks, session);

        let (mut all, mut code_objects) = (Report::default(), Vec::new());
        all.warnings = warnings;
        let is_partial = session.command.options.kind == OutputKind::Relocatable;
        for ((part, sink), result) in self.targets.iter().zip(sinks).zip(results) {
            match result.and_then(|report| check_warnings(report, &lines[&part.words[..]].command)) {
                Ok(report) => {
                    all.warnings.append(part.qualify(report.warnings, is_partial));
                    all.messages += &report.messages;
                    all.collected.extend(report.collected.lines().map(|line| format!("{line} ({})\n", part.target)));
                    code_objects.push((part.target.clone(), session.store.keep(sink.into_bytes()?)));
                }
                Err(errors) => all.warnings.append(part.qualify(errors, is_partial)),
            }
        }
        all.warnings.check()?;
        Ok((code_objects, all))
    }

    /// By the words that clang gave. Targets for which it gave none share one line.
    fn read_lines(
        &self,
        session: &Session<'a>,
        warnings: &mut Diagnostics,
    ) -> Result<HashMap<&[OsString], DeviceLine<'a>>> {
        let mut lines = HashMap::new();
        for part in &self.targets {
            if lines.contains_key(&part.words[..]) {
                continue;
            }
            let (mut command, mut found) = device_command(session.command, &part.words)?;
            found.0.retain(|warning| !warnings.0.contains(warning));
            warnings.append(found);
            let mut named = Vec::new();
            if !command.requests.is_empty() {
                named = load(session.store, &command.requests, &command.search, &mut command.options)?;
            }
            lines.insert(&part.words[..], DeviceLine { command, named });
        }
        Ok(lines)
    }
}

/// Clang's own line names the processor, which may be one that we do not know.
fn stated_target(part: &TargetInputs<'_>) -> Option<String> {
    let target = part.target.to_string();
    if part.words.is_empty() || offld_amdgpu::TargetId::parse(&target).is_some() { Some(target) } else { None }
}

/// Applies the device link's own `--fatal-warnings`.
fn check_warnings(mut report: Report, command: &LinkCommand) -> Result<Report> {
    report.warnings.check_under(&command.options)?;
    Ok(report)
}

/// The options of a device link: those that clang gave it, if any, `--offload-linker-arg`'s, and those of the host's
/// that make sense for a device.
fn device_command(host: &LinkCommand, from_clang: &[OsString]) -> Result<(LinkCommand, Diagnostics)> {
    let start = if from_clang.is_empty() { &[OsString::from("-shared")] } else { from_clang };
    let words = [start, &host.offload.linker_arguments[..]].concat();
    let (mut device, warnings) = arguments::parse_link(&words)?;
    device.verbose |= host.verbose;

    let own = std::mem::replace(&mut device.offload, host.offload.clone());
    device.offload.unit_lto |= own.unit_lto;
    device.offload.exports.extend(own.exports);
    // Clang's line says for itself what to hide.
    let default = if from_clang.is_empty() { Internalize::All } else { Internalize::None };
    let internalize = own.internalize.or(host.offload.internalize).unwrap_or(default);
    device.offload.internalize = Some(internalize);

    let (options, lto) = (&mut device.options, &mut device.lto);
    options.output.clone_from(&host.options.output);
    options.checks.no_demangle |= host.options.checks.no_demangle;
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
    let is_for_devices = |option: &&OsString| {
        let name = option.to_string_lossy();
        name == "save-temps" || ["amdgpu", "amdhsa"].iter().any(|start| name.trim_start_matches('-').starts_with(start))
    };
    lto.plugin_options.splice(..0, host.lto.plugin_options.iter().filter(is_for_devices).cloned());
    Ok((device, warnings))
}
