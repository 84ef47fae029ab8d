//! Runs the device links of a host link, with the options that are meant for them.

use std::ffi::OsString;

use offld_amdgpu::Internalize;
use offld_bundler::Pieces;
use offld_linker::options::{Policy, Strip};
use offld_linker::{Diagnostics, OutputKind, Report, Result, Sink, load};

use super::Offload;
use crate::arguments;
use crate::command::LinkCommand;
use crate::device_link::{self, DeviceTask};
use crate::repack::Repacker;
use crate::session::Session;

impl<'a> Offload<'a> {
    /// Links the device code of all targets at once. Gives their bundle, and what the links had to say.
    pub fn link(&self, session: &Session<'a>, repacker: &Repacker<'_>) -> Result<(Pieces<'a>, Report)> {
        let (mut command, warnings) = device_command(session.command)?;
        let mut named = Vec::new();
        if !command.requests.is_empty() {
            named = load(session.store, &command.requests, &command.search, &mut command.options)?;
        }
        let sinks: Vec<_> = self.targets.iter().map(|_| Sink::memory()).collect();
        let tasks = self.targets.iter().zip(&sinks).map(|(part, sink)| DeviceTask {
            command: &command,
            target: Some(part.target.to_string()),
            host_uses: self.host_uses.clone(),
            inputs: [&part.inputs[..], &named].concat(),
            sink,
        });
        let results = device_link::link_all(&tasks.collect::<Vec<_>>(), session);

        let (mut all, mut code_objects) = (Report::default(), Vec::new());
        all.warnings = warnings;
        let is_partial = session.command.options.kind == OutputKind::Relocatable;
        for ((part, sink), result) in self.targets.iter().zip(sinks).zip(results) {
            match result {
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
        let _span = tracing::info_span!("bundle").entered();
        Ok((repacker.bundle(&code_objects)?, all))
    }
}

/// The options of the device links: `--offload-linker-arg`'s, and those of the host's that make sense for a device.
fn device_command(host: &LinkCommand) -> Result<(LinkCommand, Diagnostics)> {
    let words = [&[OsString::from("-shared")], &host.offload.linker_arguments[..]].concat();
    let (mut device, warnings) = arguments::parse_link(&words)?;
    device.verbose |= host.verbose;

    let own = std::mem::replace(&mut device.offload, host.offload.clone());
    device.offload.unit_lto |= own.unit_lto;
    device.offload.exports.extend(own.exports);
    let internalize = own.internalize.or(host.offload.internalize).unwrap_or(Internalize::All);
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
