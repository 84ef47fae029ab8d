//! One device link: `prepare` resolves it and plans its jobs, and `advance` links the objects that they give.

use std::collections::HashSet;

use offld_amdgpu::{DeviceLink, DeviceOptions, Prepared, UnitOutcome};
use offld_bundler::TargetId;
use offld_linker::options::{BuildId, Name, Strip};
use offld_linker::{Diagnostics, Input, Report, Result, Sink, TypedDiagnostics, TypedResult};
use tracing::{Span, info_span};

use super::target::{known_target, options_for_future_processor};
use crate::link::codegen::{
    Backend, Generated, Job, Splitter, final_extension, plan, save_generated, side_files, stands_alone, visibility,
    write_generated,
};
use crate::link::listings;
use crate::link::session::Session;
use crate::options::{LinkCommand, LtoMode};
use crate::support::errors::with_warnings;
use crate::support::observer::Observer;
use crate::support::output;

/// One device link.
pub(crate) struct DeviceTask<'a> {
    pub command: &'a LinkCommand,
    /// Its target id, inside a host link.
    pub target: Option<&'a TargetId>,
    /// With `--offload-gc`, the kernels and variables that the host can reach.
    pub host_uses: Option<HashSet<Name>>,
    pub inputs: Vec<Input<'a>>,
    pub sink: &'a Sink,
}

/// A link that waits for its code.
pub(super) struct Pending<'a> {
    prepared: Prepared<'a>,
    command: LinkCommand,
    pub jobs: Vec<Job<'a>>,
    warnings: Diagnostics,
    splitter: Option<Splitter>,
    /// In a split link, the job that has read the inputs.
    optimizer: Option<Job<'a>>,
    /// In a split link, the objects of files that hold only data.
    tables: Vec<Input<'a>>,
}

/// What came of one batch of jobs.
pub(super) enum Step<'a> {
    /// The link has further jobs.
    Generate(Box<Pending<'a>>),
    Done(Outcome),
}

/// What came of one round of code generation.
pub(super) enum Outcome {
    Linked(Report),
    /// Code that is generated in pieces cannot be shown to be right. The note says so.
    NeedsFullLto {
        note: String,
    },
}

pub(super) fn after_warnings(warnings: Diagnostics, errors: TypedDiagnostics) -> TypedDiagnostics {
    let mut all = TypedDiagnostics::from(warnings);
    all.append(errors);
    all
}

impl DeviceTask<'_> {
    pub(super) fn device_link(&self) -> Result<DeviceLink> {
        let command = self.command;
        let offload = &command.offload;
        let mut device = DeviceOptions::default();
        device.internalize = offload.internalize.unwrap_or_default();
        device.internalize_bitcode = plan::asks_to_internalize(command);
        device.exports.clone_from(&offload.exports);
        device.host_uses.clone_from(&self.host_uses);
        device.target = known_target(self.target, command, &self.inputs)?;
        let mut options = command.options.clone();
        // With a debug folder, the host link that bundles this code object strips it.
        if offload.strip_debug && offload.debug_directory.is_none() {
            options.sections.strip = options.sections.strip.max(Strip::Debug);
        }
        if offload.build_id && options.sections.build_id == BuildId::None {
            options.sections.build_id = BuildId::Fast(20);
        }
        Ok(DeviceLink::new(options, device))
    }

    /// The command for this target's generators. Those of one host link must not write over each other's files.
    pub(super) fn own_command(&self, tasks: &[DeviceTask<'_>], host: &LinkCommand) -> LinkCommand {
        let mut command = self.command.clone();
        let Some(target) = self.target else { return command };
        let other_tasks = tasks.iter().filter(|task| task.target != self.target);
        let mut others: Vec<_> = other_tasks.map(|task| &task.command.lto).collect();
        others.push(&host.lto);
        side_files::keep_apart(&mut command.lto, &others, &target.to_string());
        command.lto.plugin_options.splice(..0, options_for_future_processor(target));
        command
    }

    pub(super) fn prepare<'l>(
        &'l self,
        link: &'l DeviceLink,
        mut command: LinkCommand,
        backend: &dyn Backend,
    ) -> Result<Pending<'l>> {
        let _span = self.span().entered();
        let prepared = link.prepare(&self.inputs)?;
        let mut warnings = Diagnostics::default();
        let mut jobs = Vec::new();
        let mut splitter = None;
        if let Some(request) = prepared.request() {
            // A bundle must hold a code object, so there bitcode or assembly is a job of its own beside the real one.
            if command.lto.is_for_bundle && self.final_extension().is_some() {
                let silenced = side_files::silenced(&command);
                jobs = plan::for_device(request, &silenced, backend, &mut Diagnostics::default())?.jobs;
                command.lto.plugin_options.retain(|option| final_extension(option).is_none());
            }
            let plan = plan::for_device(request, &command, backend, &mut warnings)?;
            jobs.extend(plan.jobs);
            splitter = plan.splitter;
        }
        Ok(Pending { prepared, command, jobs, warnings, splitter, optimizer: None, tables: Vec::new() })
    }

    /// A device link by itself has none, so that `--stats` lists its passes.
    fn span(&self) -> Span {
        self.target.map_or(Span::none(), |target| info_span!("link device code", gpu = %target))
    }

    /// The extension of the bitcode or assembly that the options ask for.
    fn final_extension(&self) -> Option<&'static str> {
        self.command.lto.plugin_options.iter().rev().find_map(|option| final_extension(option))
    }

    /// Writes a target's bitcode or assembly to a file beside the output.
    fn write_beside_output(&self, target: &str, generated: &[Input<'_>], observer: &dyn Observer) -> Result<()> {
        let mut path = self.command.options.output.clone();
        path.as_mut_os_string().push(format!(".{target}.{}", self.final_extension().unwrap_or_default()));
        output::write_file(&path, generated.first().map_or(&[], |input| input.bytes))?;
        observer.note(&format!("wrote {}; the bundle gets the code object for {target}", path.display()));
        Ok(())
    }

    /// Takes the results of the link's jobs, and finishes it unless they lead to further jobs.
    pub(super) fn advance<'l>(
        &self,
        mut pending: Pending<'l>,
        mut generated: Vec<Result<Generated>>,
        session: &Session<'l>,
    ) -> TypedResult<Step<'l>> {
        let _span = self.span().entered();
        let mut jobs = std::mem::take(&mut pending.jobs);
        let awaits_module = pending.splitter.as_ref().is_some_and(Splitter::awaits_module);
        let optimized = if awaits_module { jobs.pop().zip(generated.pop()) } else { None };
        let mut warnings = pending.warnings.clone();
        let mut objects = Vec::new();
        let mut final_output = None;
        for (job, result) in jobs.iter().zip(generated) {
            match result.and_then(|generated| job.inputs(generated, session.store, &mut warnings)) {
                Ok(inputs) if job.recipe.is_final => final_output = Some((&job.label, inputs)),
                Ok(inputs) => objects.extend(inputs),
                Err(errors) => warnings.append(errors),
            }
        }
        warnings.check_under(&pending.command.options)?;
        if let Some((target, generated)) = final_output {
            if !pending.command.lto.is_for_bundle {
                return Ok(Step::Done(Outcome::Linked(write_generated(&generated, warnings, self.sink)?)));
            }
            self.write_beside_output(target, &generated, session.services.observer)?;
        }
        let Some((job, result)) = optimized else {
            objects.extend(pending.tables.iter().cloned());
            return self.finish(pending, &jobs, objects, warnings, session);
        };
        for table in &objects {
            if !stands_alone(table)? {
                return Ok(pending.go_on_with(Err(format!("the variables of {} refer to code", table.name))));
            }
        }
        pending.tables.extend(objects);
        pending.warnings = warnings;
        pending.split(job, result)
    }

    fn finish<'l, 's>(
        &self,
        mut pending: Pending<'l>,
        jobs: &[Job<'_>],
        mut objects: Vec<Input<'s>>,
        warnings: Diagnostics,
        session: &Session<'s>,
    ) -> TypedResult<Step<'l>> {
        if let Some(request) = pending.prepared.request() {
            visibility::impose(&mut objects, &request.restricted_symbols, session.store)?;
        }
        save_generated(&pending.command, &objects)?;
        let first = pending.prepared.extractions();
        let target = pending.target();
        let is_in_units = jobs.iter().filter(|job| !job.recipe.is_final).count() > 1;
        let outcome = if let Some(splitter) = &mut pending.splitter {
            let outcome = pending.prepared.finish_parts(&objects, splitter.is_cut(), self.sink);
            if let Ok(UnitOutcome::NeedsFullLto(reason)) = outcome {
                if pending.command.verbose {
                    let note = format!("keeping each kernel for {target} with all that it may call: {reason}");
                    session.services.observer.note(&note);
                }
                let jobs = splitter.without_cuts();
                return Ok(pending.go_on_with(jobs));
            }
            outcome
        } else if is_in_units {
            pending.prepared.finish_units(&objects, self.sink)
        } else {
            pending.prepared.finish_typed(&objects, self.sink).map(UnitOutcome::Linked)
        };
        match outcome {
            Ok(UnitOutcome::Linked(mut report)) => {
                listings::restore_first_resolution(first, &mut report);
                Ok(Step::Done(Outcome::Linked(with_warnings(warnings, report))))
            }
            Ok(UnitOutcome::NeedsFullLto(reason)) => {
                Ok(Step::Done(Outcome::NeedsFullLto { note: plan::fallback_note(LtoMode::Unit, &target, &reason) }))
            }
            Err(mut errors) => {
                for job in jobs.iter().chain(&pending.optimizer) {
                    job.explain(&mut errors);
                }
                Err(after_warnings(warnings, errors))
            }
        }
    }
}

impl<'a> Pending<'a> {
    fn target(&self) -> String {
        self.prepared.request().and_then(|request| request.target).map(|target| target.to_string()).unwrap_or_default()
    }

    /// Hands the splitter what its job gave.
    fn split(mut self, job: Job<'a>, result: Result<Generated>) -> TypedResult<Step<'a>> {
        let mut generated = result.map_err(|errors| after_warnings(self.warnings.clone(), errors.into()))?;
        job.pass_on_warnings(&generated, &mut self.warnings);
        self.warnings.check_under(&self.command.options)?;
        self.optimizer.get_or_insert(job);
        let output = generated.objects.pop().unwrap_or_default();
        let jobs = self.splitter.as_mut().map_or(Ok(Vec::new()), |splitter| splitter.receive(output));
        Ok(self.go_on_with(jobs))
    }

    /// `jobs` are the splitter's next, or its reason for full LTO.
    fn go_on_with(self, jobs: std::result::Result<Vec<Job<'a>>, String>) -> Step<'a> {
        match jobs {
            Ok(jobs) => Step::Generate(Box::new(Self { jobs, ..self })),
            Err(reason) => {
                Step::Done(Outcome::NeedsFullLto { note: plan::fallback_note(LtoMode::Split, &self.target(), &reason) })
            }
        }
    }
}
