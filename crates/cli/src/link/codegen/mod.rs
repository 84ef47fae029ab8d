//! Turns bitcode into objects, with the installed compiler, in child processes.
//!
//! `plan` makes [`Job`]s of the modules and the resolutions of their symbols. A [`Generator`] answers them from
//! the cache, or else has `schedule` and `launch` run a `child` for each.

pub(crate) mod compiler_arguments;
mod groups;
pub(crate) mod job;
pub(crate) mod plan;
pub(crate) mod plugin_options;
mod products;
mod recipe;
pub(crate) mod side_files;
mod target;
pub(crate) mod toolchain;
mod units;
pub(crate) mod visibility;

use offld_linker::{DiagnosticKind, Diagnostics, Input, Result, Store, SymbolResolution, TypedDiagnostics};
use rayon::prelude::*;

use self::job::Route;
pub(crate) use self::job::{Generated, Job, Module};
pub(crate) use self::plugin_options::final_extension;
pub(crate) use self::products::{save_generated, write_generated};
use crate::options::LinkCommand;
use crate::process::generators::launch::Launcher;
pub(crate) use crate::process::generators::schedule::Jobserver;
use crate::process::generators::schedule::Limits;
use crate::process::messages;
use crate::process::progress::Task;
use crate::support::cache::{Cache, Key};

/// A generous guess at a generator's memory: this much, and so many times the size of its bitcode.
const BASE_MEMORY: u64 = 128 << 20;
const MEMORY_PER_BYTE: u64 = 40;
/// How many modules one error names.
const NAMED_MODULES: usize = 3;

/// Runs the code generators of one link.
pub(crate) struct Generator<'a> {
    command: &'a LinkCommand,
    cache: Option<&'a Cache>,
    jobserver: Option<&'a Jobserver>,
    launcher: Launcher,
}

impl<'a> Generator<'a> {
    pub fn new(command: &'a LinkCommand, cache: Option<&'a Cache>, jobserver: Option<&'a Jobserver>) -> Self {
        Self { command, cache, jobserver, launcher: Launcher::default() }
    }

    /// The result of each job. This blocks the calling thread, and needs no other thread of the pool.
    pub fn run(&self, jobs: &[&Job<'_>]) -> Vec<Result<Generated>> {
        let _span = tracing::info_span!("generate code").entered();
        let look_up = |job: &&Job<'_>| {
            let (cache, key) = self.cache.zip(self.key(job)).unzip();
            (key, cache.zip(key).and_then(|(cache, key)| Generated::from_bytes(&cache.get(&key)?)))
        };
        let found: Vec<_> = jobs.par_iter().map(look_up).collect();
        let missing: Vec<_> =
            jobs.iter().zip(&found).filter(|(_, (_, hit))| hit.is_none()).map(|(job, it)| (*job, it.0)).collect();
        let mut fresh = if missing.is_empty() { Vec::new() } else { self.run_children(&missing) }.into_iter();
        let results: Vec<_> = found.into_iter().filter_map(|(_, hit)| hit.map(Ok).or_else(|| fresh.next())).collect();
        for (job, result) in jobs.iter().zip(&results) {
            if let Ok(generated) = result {
                job.print_remarks(&generated.remarks);
            }
        }
        results
    }

    pub fn run_one(&self, job: &Job<'_>) -> Result<Generated> {
        self.run(&[job]).swap_remove(0)
    }

    /// Stops the generators, for a link that has failed elsewhere.
    pub fn cancel(&self) {
        self.launcher.cancel();
    }

    fn key(&self, job: &Job<'_>) -> Option<Key> {
        if self.cache.is_none() || !job.recipe.is_cacheable {
            return None;
        }
        let description = job.description().ok()?;
        Some(Key::new("generated code", job.modules.iter().map(|module| &module.bytes[..]).chain([&description[..]])))
    }

    fn run_children(&self, jobs: &[(&Job<'_>, Option<Key>)]) -> Vec<Result<Generated>> {
        let limits = Limits::new(&self.command.offload, self.jobserver);
        let threads = limits.threads_for_each(jobs.len()).min(self.command.threads.unwrap_or(usize::MAX));
        let size = |job: &Job<'_>| job.modules.iter().map(|module| module.bytes.len() as u64).sum::<u64>();
        let needs: Vec<_> = jobs.iter().map(|(job, _)| BASE_MEMORY + MEMORY_PER_BYTE * size(job)).collect();
        let overall = (jobs.len() > 1).then(|| Task::new("generating code", jobs.len() as u64));
        limits.run_all(&needs, |index| {
            let (job, key) = &jobs[index];
            let _span = tracing::info_span!("run a code generator").entered();
            let _task = Task::new(format!("generating code for {}", job.label), 0);
            let program = job.recipe.program.display();
            if self.command.verbose {
                messages::log(format_args!("generating code for {} with {program}", job.label));
            }
            let generated = self.launcher.run(job, threads, self.jobserver.map(|jobserver| &jobserver.client));
            let generated = generated.map_err(|error| {
                let cause = quoted(&error.to_string());
                let (label, inputs) = (&job.label, job.describe_inputs());
                Diagnostics::error(format!("code generation for {label} failed in {program}: {cause}\n>>> {inputs}"))
            })?;
            if let Some(((cache, key), Ok(bytes))) = self.cache.zip(*key).map(|place| (place, generated.to_bytes())) {
                cache.put(&key, &bytes);
            }
            overall.iter().for_each(|task| task.advance(1));
            Ok(generated)
        })
    }
}

impl Job<'_> {
    fn print_remarks(&self, remarks: &str) {
        if remarks.is_empty() {
            return;
        }
        match self.recipe.route {
            Route::GccPlugin => messages::relay(remarks),
            _ => messages::log(format_args!("code generation for {}:\n{remarks}", self.label)),
        }
    }

    /// The objects of this job as inputs of the link.
    pub fn inputs<'s>(
        &self,
        generated: Generated,
        store: &'s Store,
        warnings: &mut Diagnostics,
    ) -> Result<Vec<Input<'s>>> {
        if !generated.warnings.is_empty() {
            warnings.add_warning(format!("code generation for {}: {}", self.label, quoted(&generated.warnings)));
        }
        let source = match &self.modules[..] {
            [only] => only.name.clone(),
            _ => "ld-temp".to_owned(),
        };
        let objects = generated.objects.into_iter().filter(|object| !object.is_empty()).enumerate();
        let name = |index| if index == 0 { format!("{source}.lto.o") } else { format!("{source}.lto.{index}.o") };
        let inputs: Vec<_> = objects.map(|(index, object)| Input::new(name(index), store.keep(object))).collect();
        if self.recipe.is_final || self.recipe.route == Route::GccPlugin {
            return Ok(inputs);
        }
        groups::keep_distinct(&inputs, store)
    }

    fn describe_inputs(&self) -> String {
        let names: Vec<_> = self.modules.iter().take(NAMED_MODULES).map(|module| &module.name[..]).collect();
        match self.modules.len() - names.len() {
            0 => format!("while compiling {}", names.join(", ")),
            more => format!("while compiling {} and {more} more", names.join(", ")),
        }
    }

    /// Adds to each error about an undefined symbol the bitcode files that use it, which the objects do not tell.
    pub fn explain(&self, errors: &mut TypedDiagnostics) {
        // The object of a single module is named after it.
        if self.modules.len() <= 1 {
            return;
        }
        for (kind, error) in errors.iter_mut() {
            let DiagnosticKind::UndefinedSymbol { name } = kind else { continue };
            let users =
                self.modules.iter().filter(|module| module.symbols.contains(&(name, SymbolResolution::Undefined)));
            for module in users.take(NAMED_MODULES) {
                error.message += &format!("\n>>> referenced by the bitcode of {}", module.name);
            }
        }
    }
}

/// Marks the lines after the first as part of one message.
fn quoted(text: &str) -> String {
    text.trim_end().replace('\n', "\n>>> ")
}
