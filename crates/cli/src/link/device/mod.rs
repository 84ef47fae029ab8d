//! AMDGPU links. Several go together, so that all their code generators can run at once.
//!
//! This file runs them in rounds, `task` takes one link through a round, and `target` decides what it is for.

mod target;
mod task;

use std::collections::BTreeMap;

use offld_amdgpu::DeviceLink;
use offld_linker::{Diagnostics, Report, Result, TypedResult};
use rayon::prelude::*;

pub(crate) use self::task::DeviceTask;
use self::task::{Outcome, Pending, Step, after_warnings};
use super::codegen::Generated;
use super::session::Session;
use crate::options::{LinkCommand, LtoMode};
use crate::support::errors::with_warnings;

/// One try at a task.
struct Attempt<'t, 'a> {
    task: &'t DeviceTask<'a>,
    /// The task's command, with names of its own for the files that generators write.
    command: LinkCommand,
}

/// An attempt that is made again with full LTO.
struct Fallback<'t, 'a> {
    /// Its place among the first attempts.
    index: usize,
    task: &'t DeviceTask<'a>,
    note: String,
}

/// The result of each task.
pub(crate) fn link_all(tasks: &[DeviceTask<'_>], session: &Session<'_>) -> Vec<TypedResult<Report>> {
    let attempts = tasks.iter().map(|task| Attempt { task, command: task.own_command(tasks, session.command) });
    link_with_fallback(attempts.collect(), session)
}

/// Runs a round, and then another for the links that need full LTO. Those have nothing more to fall back to.
fn link_with_fallback(attempts: Vec<Attempt<'_, '_>>, session: &Session<'_>) -> Vec<TypedResult<Report>> {
    let outcomes = link_round(&attempts, session);
    let mut results = Vec::new();
    let mut fallbacks = Vec::new();
    let mut retries = Vec::new();
    for (index, (mut attempt, outcome)) in attempts.into_iter().zip(outcomes).enumerate() {
        match outcome {
            Ok(Outcome::Linked(report)) => results.push(Ok(report)),
            Ok(Outcome::NeedsFullLto { note }) => {
                fallbacks.push(Fallback { index, task: attempt.task, note });
                attempt.command.offload.lto = LtoMode::Full;
                retries.push(attempt);
            }
            Err(errors) => results.push(Err(errors)),
        }
    }
    if retries.is_empty() {
        return results;
    }
    for (fallback, result) in fallbacks.into_iter().zip(link_with_fallback(retries, session)) {
        results.insert(fallback.index, fallback.conclude(result));
    }
    results
}

impl Fallback<'_, '_> {
    /// The result of the second attempt, after a warning that says why there was one.
    fn conclude(self, result: TypedResult<Report>) -> TypedResult<Report> {
        let mut warnings = Diagnostics::default();
        warnings.add_warning(self.note);
        warnings.check_under(&self.task.command.options)?;
        match result {
            Ok(report) => Ok(with_warnings(warnings, report)),
            Err(errors) => Err(after_warnings(warnings, errors)),
        }
    }
}

/// Generates the code of all the links at once, and finishes each. One that is split has several batches of jobs.
fn link_round(attempts: &[Attempt<'_, '_>], session: &Session<'_>) -> Vec<TypedResult<Outcome>> {
    let links: Vec<Result<DeviceLink>> = attempts.iter().map(|attempt| attempt.task.device_link()).collect();
    let prepared: Vec<Result<Pending<'_>>> = attempts
        .par_iter()
        .zip(&links)
        .map(|(attempt, link)| match link {
            Ok(link) => attempt.task.prepare(link, attempt.command.clone(), session.services.backend),
            Err(errors) => Err(errors.clone()),
        })
        .collect();
    // One target's error fails the whole link, so the others need not be compiled.
    if prepared.iter().any(Result::is_err) {
        return prepared.into_iter().map(give_up).collect();
    }
    let mut waiting: Vec<_> = prepared.into_iter().flatten().enumerate().collect();
    let mut outcomes = BTreeMap::new();
    while !waiting.is_empty() {
        let generated = generate(&waiting, session);
        let ready = std::mem::take(&mut waiting).into_par_iter().zip(generated);
        let steps: Vec<_> = ready
            .map(|((index, pending), generated)| (index, attempts[index].task.advance(pending, generated, session)))
            .collect();
        let has_failed = steps.iter().any(|(_, step)| step.is_err());
        for (index, step) in steps {
            match step {
                Ok(Step::Generate(pending)) if has_failed => _ = outcomes.insert(index, give_up(Ok(*pending))),
                Ok(Step::Generate(pending)) => waiting.push((index, *pending)),
                Ok(Step::Done(outcome)) => _ = outcomes.insert(index, Ok(outcome)),
                Err(errors) => _ = outcomes.insert(index, Err(errors)),
            }
        }
    }
    outcomes.into_values().collect()
}

/// Runs the jobs of all the links at once, and gives each link the results of its own.
fn generate(waiting: &[(usize, Pending<'_>)], session: &Session<'_>) -> Vec<Vec<Result<Generated>>> {
    let jobs: Vec<_> = waiting.iter().flat_map(|(_, link)| &link.jobs).collect();
    let mut results = session.generator().run(&jobs).into_iter();
    waiting.iter().map(|(_, link)| results.by_ref().take(link.jobs.len()).collect()).collect()
}

/// The outcome of a link in a round that has failed: its own errors, or nothing to report.
fn give_up(prepared: Result<Pending<'_>>) -> TypedResult<Outcome> {
    prepared?;
    Ok(Outcome::Linked(Report::default()))
}
