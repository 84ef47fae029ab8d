//! Runs the device links of a host link.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use offld_bundler::{OffloadKind, TargetId};
use offld_linker::options::Name;
use offld_linker::{
    Diagnostics, Input, OutputKind, Report, Result, Severity, Sink, TypedDiagnostics, TypedResult, list_after_failure,
    load,
};

use super::discover::Unlinked;
use super::targets::TargetInputs;
use super::{device_inputs, device_libraries, device_options, host_device, releases};
use crate::link::device::{self, DeviceTask};
use crate::link::listings::{self, TargetListings};
use crate::link::session::Session;
use crate::options::{Invocation, LinkCommand, Settings};

/// What the device links gave.
pub(crate) struct LinkedDevices<'a> {
    /// HIP's, in the order of the bundle.
    pub code_objects: Vec<(TargetId, &'a [u8])>,
    /// OpenMP's.
    pub images: Vec<(TargetId, &'a [u8])>,
    pub report: Report,
}

/// A command line for device links, and the files that it names.
struct DeviceLine<'a> {
    command: LinkCommand,
    settings: Settings,
    /// The version scripts and the like that it names.
    text_files: Vec<PathBuf>,
    named: Vec<Input<'a>>,
}

/// Links all `targets` at once. `warnings` are those that the host link has given so far.
pub(super) fn link_all<'a>(
    targets: &[TargetInputs<'a>],
    unlinked: &Unlinked<'a>,
    host_uses: Option<&HashSet<Name>>,
    mut warnings: Diagnostics,
    session: &Session<'a>,
) -> Result<LinkedDevices<'a>> {
    let lines = read_lines(targets, unlinked, session, &mut warnings)?;
    let sinks: Vec<_> = targets.iter().map(|_| Sink::memory()).collect();
    let mut tasks = Vec::new();
    for ((part, line), sink) in targets.iter().zip(&lines).zip(&sinks) {
        let DeviceLine { command, named, .. } = &**line;
        let inputs = if part.is_host_device() {
            host_device::inputs(part, named, &unlinked.host_libraries, command, session)?
        } else {
            device_inputs::join(part, named, command.ends_in_whole_archive, session.store)?
        };
        if part.kinds.contains(&OffloadKind::OpenMp) && !part.is_host_device() {
            releases::check_device_runtime(&unlinked.fat_objects, &inputs)?;
        }
        tasks.push(DeviceTask { command, target: Some(&part.target), host_uses: host_uses.cloned(), inputs, sink });
    }
    let results = run(targets, &tasks, session);

    let mut all = Report::default();
    all.warnings = warnings;
    let mut listed = Vec::new();
    let is_partial = session.command.options.kind == OutputKind::Relocatable;
    for (index, result) in results.into_iter().enumerate() {
        let part = &targets[index];
        let line = &lines[index];
        let mut report = match result {
            Ok(report) => report,
            Err(errors) => report_of_failure(&tasks[index], errors),
        };
        all.warnings.append(line.judge(part.qualify(report.take_warnings(), is_partial)));
        // The host's --print-gc-sections covers the devices too, unless they list that themselves.
        if session.command.options.listings.collected && line.settings.collected.is_none() {
            all.collected.extend(report.collected.lines().map(|line| format!("{line} ({})\n", part.target)));
        }
        listed.push(TargetListings { target: &part.target, report, settings: &line.settings });
    }
    if let Err(errors) = listings::write_for_targets(&listed, session.services.observer) {
        all.warnings.append(errors);
    }
    all.warnings.check()?;

    for line in &lines {
        line.write_dependencies(session)?;
    }
    let mut code_objects = Vec::new();
    let mut images = Vec::new();
    for (part, sink) in targets.iter().zip(sinks) {
        let bytes = session.store.keep(sink.into_bytes()?);
        if part.kinds.contains(&OffloadKind::Hip) {
            code_objects.push((part.target.clone(), bytes));
        }
        if part.kinds.contains(&OffloadKind::OpenMp) {
            images.push((part.target.clone(), bytes));
        }
    }
    Ok(LinkedDevices { code_objects, images, report: all })
}

/// The result of each task. The host as a device is the last of `targets`. It goes first, as it takes no time and
/// its errors need not wait for the GPUs' code.
fn run(targets: &[TargetInputs<'_>], tasks: &[DeviceTask<'_>], session: &Session<'_>) -> Vec<TypedResult<Report>> {
    let (for_gpus, for_host) = tasks.split_at(targets.partition_point(|part| !part.is_host_device()));
    let of_host: Vec<_> = for_host.iter().map(|task| host_device::link(task, session)).collect();
    let mut results = if of_host.iter().all(|result| result.is_ok()) {
        device::link_all(for_gpus, session)
    } else {
        for_gpus.iter().map(|_| Ok(Report::default())).collect()
    };
    results.extend(of_host);
    results
}

/// The line of each target. Targets with the same words share one.
fn read_lines<'a>(
    targets: &[TargetInputs<'a>],
    unlinked: &Unlinked<'a>,
    session: &Session<'a>,
    warnings: &mut Diagnostics,
) -> Result<Vec<Rc<DeviceLine<'a>>>> {
    let mut known = HashMap::new();
    let mut lines = Vec::new();
    for part in targets {
        let words = device_options::words(session.command, part);
        if let Some(line) = known.get(&words) {
            lines.push(Rc::clone(line));
            continue;
        }
        let mut invocation = (session.services.parse_device_line)(&words)?;
        device_options::complete(&mut invocation, session.command, part);
        if !part.is_host_device()
            && let Some(compiler) = releases::of_gpu_code(&unlinked.fat_objects)
        {
            device_libraries::add(&mut invocation.command, &compiler, session)?;
        }
        let Invocation { mut command, settings, text_files, diagnostics: mut found } = invocation;
        found.0.retain(|warning| !warnings.0.contains(warning));
        warnings.append(found);
        let mut named = Vec::new();
        if !command.requests.is_empty() {
            named = load(session.store, &command.requests, &command.search, &mut command.options)?;
        }
        let line = Rc::new(DeviceLine { command, settings, text_files, named });
        known.insert(words, Rc::clone(&line));
        lines.push(line);
    }
    Ok(lines)
}

impl DeviceLine<'_> {
    /// Applies the line's own `--fatal-warnings` or `--no-warnings`.
    fn judge(&self, mut found: Diagnostics) -> Diagnostics {
        if self.settings.style.no_warnings {
            found.0.retain(|diagnostic| diagnostic.severity == Severity::Error);
        }
        match found.check_under(&self.command.options) {
            Ok(()) => found,
            Err(errors) => errors,
        }
    }

    /// The code objects are part of the host's output, so the rule is for that, and lists all that was read.
    fn write_dependencies(&self, session: &Session<'_>) -> Result<()> {
        let Some(path) = &self.settings.dependency_file else { return Ok(()) };
        let mut inputs = [session.store.paths(), self.text_files.clone()].concat();
        inputs.sort();
        inputs.dedup();
        listings::write_dependencies(path, &self.command.options.output, &inputs)
    }
}

/// The listings of a link that has failed, which is when they matter most, with its errors in place of warnings.
fn report_of_failure(task: &DeviceTask<'_>, errors: TypedDiagnostics) -> Report {
    let options = &task.command.options;
    let mut report = Report::default();
    if options.listings != Default::default() {
        report = list_after_failure(options, &task.inputs);
    }
    report.prepend_warnings(errors);
    report
}
