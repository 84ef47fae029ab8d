//! AMDGPU links. Several go together, so that all their code generators can run at once.

use std::collections::HashSet;

use offld_amdgpu::{DeviceLink, DeviceOptions, Prepared, TargetId};
use offld_linker::options::{Name, Strip};
use offld_linker::{Diagnostics, Input, Report, Result, Sink};
use rayon::prelude::*;

use crate::codegen::{Generated, Job, plan, save_generated, write_generated};
use crate::command::LinkCommand;
use crate::errors::with_warnings;
use crate::session::Session;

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
    jobs: Vec<Job<'a>>,
    warnings: Diagnostics,
}

/// The result of each task.
pub(crate) fn link_all(tasks: &[DeviceTask<'_>], session: &Session<'_>) -> Vec<Result<Report>> {
    let links: Vec<_> = tasks.iter().map(DeviceTask::settings).collect();
    let pending: Vec<_> =
        tasks.par_iter().zip(&links).map(|(task, link)| task.prepare(link.as_ref().map_err(Clone::clone)?)).collect();
    // One target's error fails the whole link, so the others need not be compiled.
    if pending.iter().any(Result::is_err) {
        return pending.into_iter().map(|pending| pending.map(|_| Report::default())).collect();
    }
    let pending: Vec<_> = pending.into_iter().flatten().collect();
    let jobs: Vec<_> = pending.iter().flat_map(|pending| &pending.jobs).collect();
    let mut generated = session.generator.run(&jobs).into_iter();
    let generated: Vec<Vec<_>> = pending.iter().map(|it| generated.by_ref().take(it.jobs.len()).collect()).collect();
    let ready = tasks.par_iter().zip(pending).zip(generated);
    ready.map(|((task, pending), generated)| task.finish(pending, generated, session)).collect()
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

    fn prepare<'l>(&'l self, link: &'l DeviceLink) -> Result<Pending<'l>> {
        let prepared = link.prepare(&self.inputs)?;
        let mut warnings = Diagnostics::default();
        let jobs = prepared.request().map(|request| plan::for_device(request, self.command, &mut warnings));
        Ok(Pending { jobs: jobs.transpose()?.unwrap_or_default(), prepared, warnings })
    }

    fn finish(&self, pending: Pending<'_>, generated: Vec<Result<Generated>>, session: &Session<'_>) -> Result<Report> {
        let Pending { prepared, jobs, mut warnings } = pending;
        let mut objects = Vec::new();
        for (job, result) in jobs.iter().zip(generated) {
            match result.and_then(|generated| job.inputs(generated, session.store, &mut warnings)) {
                Ok(inputs) => objects.extend(inputs),
                Err(errors) => warnings.append(errors),
            }
        }
        warnings.check()?;
        save_generated(self.command, &objects)?;
        if jobs.iter().any(|job| job.recipe.is_final) {
            return write_generated(&objects, warnings, self.sink);
        }
        match prepared.finish(&objects, self.sink) {
            Ok(report) => Ok(with_warnings(warnings, report)),
            Err(mut errors) => {
                jobs.iter().for_each(|job| job.explain(&mut errors));
                warnings.append(errors);
                Err(warnings)
            }
        }
    }
}
