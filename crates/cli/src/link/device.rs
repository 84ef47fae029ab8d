//! AMDGPU links. Several go together, so that all their code generators can run at once.

use std::collections::HashSet;
use std::ffi::OsString;

use offld_amdgpu::{DeviceLink, DeviceOptions, Prepared, TargetId, UnitOutcome};
use offld_linker::options::{Name, Strip};
use offld_linker::{Diagnostics, Input, Report, Result, Sink, TypedDiagnostics, TypedResult};
use rayon::prelude::*;

use crate::link::codegen::{
    Generated, Job, final_extension, plan, save_generated, side_files, visibility, write_generated,
};
use crate::link::session::Session;
use crate::options::LinkCommand;
use crate::process::{listings, messages};
use crate::support::errors::with_warnings;
use crate::support::output;

/// One device link.
pub(crate) struct DeviceTask<'a> {
    pub command: &'a LinkCommand,
    /// Its target id, inside a host link.
    pub target: Option<String>,
    /// With `--offload-gc`, the kernels and variables that the host can reach.
    pub host_uses: Option<HashSet<Name>>,
    pub inputs: Vec<Input<'a>>,
    pub sink: &'a Sink,
}

/// A link that waits for its code.
struct Pending<'a> {
    prepared: Prepared<'a>,
    /// The task's command, with names of its own for the files that generators write.
    command: LinkCommand,
    jobs: Vec<Job<'a>>,
    warnings: Diagnostics,
}

/// What came of one round of code generation.
enum Outcome {
    Linked(Report),
    /// The code that was generated file by file cannot be shown to be right. The note says so.
    NeedsFullLto {
        note: String,
    },
}

/// The result of each task.
pub(crate) fn link_all(tasks: &[DeviceTask<'_>], session: &Session<'_>) -> Vec<TypedResult<Report>> {
    let commands = tasks.iter().map(|task| (task, task.own_command(tasks, session.command)));
    let first = link_round(commands.collect(), session);

    let mut again = Vec::new();
    for (task, outcome) in tasks.iter().zip(&first) {
        if let Ok(Outcome::NeedsFullLto { .. }) = outcome {
            let mut command = task.own_command(tasks, session.command);
            command.offload.unit_lto = false;
            again.push((task, command));
        }
    }
    let mut second = if again.is_empty() { Vec::new() } else { link_round(again, session) }.into_iter();
    let conclude = |(task, outcome): (&DeviceTask<'_>, TypedResult<Outcome>)| match outcome? {
        Outcome::Linked(report) => Ok(report),
        Outcome::NeedsFullLto { note } => {
            let mut warnings = Diagnostics::default();
            warnings.add_warning(note);
            let result = second.next();
            warnings.check_under(&task.command.options)?;
            match result {
                Some(Ok(Outcome::Linked(report))) => Ok(with_warnings(warnings, report)),
                Some(Err(errors)) => Err(after_warnings(warnings, errors)),
                _ => unreachable!("full LTO has nothing to fall back to"),
            }
        }
    };
    tasks.iter().zip(first).map(conclude).collect()
}

/// Generates the code of all the links at once, and finishes each.
fn link_round(tasks: Vec<(&DeviceTask<'_>, LinkCommand)>, session: &Session<'_>) -> Vec<TypedResult<Outcome>> {
    let (tasks, commands): (Vec<_>, Vec<_>) = tasks.into_iter().unzip();
    let links: Vec<_> = tasks.iter().map(|task| task.settings()).collect();
    let pending = tasks.par_iter().zip(&links).zip(commands);
    let pending: Vec<_> =
        pending.map(|((task, link), command)| task.prepare(link.as_ref().map_err(Clone::clone)?, command)).collect();
    // One target's error fails the whole link, so the others need not be compiled.
    if pending.iter().any(Result::is_err) {
        let give_up = |pending: Result<Pending<'_>>| match pending {
            Ok(_) => Ok(Outcome::Linked(Report::default())),
            Err(errors) => Err(errors.into()),
        };
        return pending.into_iter().map(give_up).collect();
    }
    let pending: Vec<_> = pending.into_iter().flatten().collect();
    let jobs: Vec<_> = pending.iter().flat_map(|pending| &pending.jobs).collect();
    let mut generated = session.generator.run(&jobs).into_iter();
    let generated: Vec<Vec<_>> = pending.iter().map(|it| generated.by_ref().take(it.jobs.len()).collect()).collect();
    let ready = tasks.par_iter().zip(pending).zip(generated);
    ready.map(|((task, pending), generated)| task.finish(pending, generated, session)).collect()
}

fn after_warnings(warnings: Diagnostics, errors: TypedDiagnostics) -> TypedDiagnostics {
    let mut all = TypedDiagnostics::from(warnings);
    all.append(errors);
    all
}

/// The generator's options for a target whose processor is newer than offld. `None` for any other.
fn options_for_unknown_processor(target: &str) -> Option<Vec<OsString>> {
    let mut parts = target.split(':');
    let processor = parts.next().filter(|name| name.starts_with("gfx") && TargetId::parse(name).is_none())?;
    let mut options = vec![format!("mcpu={processor}").into()];
    for feature in parts {
        let (name, sign) = feature.split_at_checked(feature.len().checked_sub(1)?)?;
        options.push(format!("-mattr={sign}{name}").into());
    }
    Some(options)
}

impl DeviceTask<'_> {
    fn settings(&self) -> Result<DeviceLink> {
        let (command, offload) = (self.command, &self.command.offload);
        let mut device = DeviceOptions::default();
        device.internalize = offload.internalize.unwrap_or_default();
        device.internalize_bitcode = plan::asks_to_internalize(command);
        device.exports.clone_from(&offload.exports);
        device.host_uses.clone_from(&self.host_uses);
        device.target = match &self.target {
            Some(text) if options_for_unknown_processor(text).is_some() => None,
            Some(text) if plan::named_processor(command).is_some() => TargetId::parse(text),
            Some(text) => Some(TargetId::parse(text).ok_or_else(|| {
                let name = self.inputs.first().map(|input| input.name.to_string()).unwrap_or_default();
                Diagnostics::error(format!(
                    "{name}: has device code for {text}, which is no AMDGPU target that offld knows"
                ))
            })?),
            None => plan::named_processor(command).and_then(TargetId::parse),
        };
        let mut options = command.options.clone();
        // With a debug folder, the host link that bundles this code object strips it.
        if offload.strip_debug && offload.debug_directory.is_none() {
            options.sections.strip = options.sections.strip.max(Strip::Debug);
        }
        Ok(DeviceLink::new(options, device))
    }

    /// The command for this target's generators. Those of one host link must not write over each other's files.
    fn own_command(&self, tasks: &[DeviceTask<'_>], host: &LinkCommand) -> LinkCommand {
        let mut command = self.command.clone();
        if let Some(target) = &self.target {
            let others = tasks.iter().filter(|task| task.target != self.target).map(|task| &task.command.lto);
            side_files::keep_apart(&mut command.lto, &Vec::from_iter(others.chain([&host.lto])), target);
            command.lto.plugin_options.splice(..0, options_for_unknown_processor(target).unwrap_or_default());
        }
        command
    }

    fn prepare<'l>(&'l self, link: &'l DeviceLink, mut command: LinkCommand) -> Result<Pending<'l>> {
        let prepared = link.prepare(&self.inputs)?;
        let mut warnings = Diagnostics::default();
        let mut jobs = Vec::new();
        if let Some(request) = prepared.request() {
            // A bundle must hold a code object, so there bitcode or assembly is a job of its own beside the real one.
            if command.lto.is_for_bundle && self.final_extension().is_some() {
                jobs = plan::for_device(request, &side_files::silenced(&command), &mut Diagnostics::default())?;
                command.lto.plugin_options.retain(|option| final_extension(option).is_none());
            }
            jobs.extend(plan::for_device(request, &command, &mut warnings)?);
        }
        Ok(Pending { prepared, command, jobs, warnings })
    }

    /// The extension of the bitcode or assembly that the options ask for.
    fn final_extension(&self) -> Option<&'static str> {
        self.command.lto.plugin_options.iter().rev().find_map(|option| final_extension(option))
    }

    /// Writes a target's bitcode or assembly to a file beside the output.
    fn write_beside_output(&self, target: &str, generated: &[Input<'_>]) -> Result<()> {
        let mut path = self.command.options.output.clone();
        path.as_mut_os_string().push(format!(".{target}.{}", self.final_extension().unwrap_or_default()));
        output::write_file(&path, generated.first().map_or(&[], |input| input.bytes))?;
        messages::log(format_args!("wrote {}; the bundle gets the code object for {target}", path.display()));
        Ok(())
    }

    fn finish(
        &self,
        pending: Pending<'_>,
        generated: Vec<Result<Generated>>,
        session: &Session<'_>,
    ) -> TypedResult<Outcome> {
        let Pending { prepared, command, jobs, mut warnings } = pending;
        let mut objects = Vec::new();
        let mut final_output = None;
        for (job, result) in jobs.iter().zip(generated) {
            match result.and_then(|generated| job.inputs(generated, session.store, &mut warnings)) {
                Ok(inputs) if job.recipe.is_final => final_output = Some((&job.label, inputs)),
                Ok(inputs) => objects.extend(inputs),
                Err(errors) => warnings.append(errors),
            }
        }
        warnings.check_under(&command.options)?;
        if let Some((target, generated)) = final_output {
            if !command.lto.is_for_bundle {
                return Ok(Outcome::Linked(write_generated(&generated, warnings, self.sink)?));
            }
            self.write_beside_output(target, &generated)?;
        }
        if let Some(request) = prepared.request() {
            visibility::impose(&mut objects, &request.restricted_symbols, session.store)?;
        }
        save_generated(&command, &objects)?;
        let first = prepared.extractions();
        let target = prepared.request().and_then(|request| request.target).map(|target| target.to_string());
        let is_in_units = jobs.iter().filter(|job| !job.recipe.is_final).count() > 1;
        let outcome = match is_in_units {
            true => prepared.finish_units(&objects, self.sink),
            false => prepared.finish_typed(&objects, self.sink).map(UnitOutcome::Linked),
        };
        match outcome {
            Ok(UnitOutcome::Linked(mut report)) => {
                listings::restore_first_resolution(first, &mut report);
                Ok(Outcome::Linked(with_warnings(warnings, report)))
            }
            Ok(UnitOutcome::NeedsFullLto(reason)) => {
                Ok(Outcome::NeedsFullLto { note: plan::fallback_note(&target.unwrap_or_default(), &reason) })
            }
            Err(mut errors) => {
                for job in &jobs {
                    job.explain(&mut errors);
                }
                Err(after_warnings(warnings, errors))
            }
        }
    }
}
