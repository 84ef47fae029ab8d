//! The backend that runs code generators on this machine, each in a child process.
//!
//! `schedule` decides when a job starts, `launch` starts its process, and `child` is what runs there.

pub(crate) mod child;
pub(super) mod launch;
mod memory;
pub(super) mod schedule;

use std::io;

use offld_linker::Result;

use self::launch::Launcher;
pub(crate) use self::schedule::Jobserver;
use self::schedule::Limits;
use super::progress::Task;
use super::{messages, toolchain};
use crate::link::codegen::toolchain::{Llvm, NewestBitcode};
use crate::link::codegen::{Backend, Generated, Job, OnSuccess};
use crate::options::{LinkCommand, LtoOptions};
use crate::support::observer::Progress;

/// A generous guess at a generator's memory: this much, and so many times the size of its bitcode.
const BASE_MEMORY: u64 = 128 << 20;
const MEMORY_PER_BYTE: u64 = 40;

pub(crate) struct LocalBackend<'a> {
    command: &'a LinkCommand,
    jobserver: Option<Jobserver>,
    launcher: Launcher,
}

impl<'a> LocalBackend<'a> {
    pub fn new(command: &'a LinkCommand, jobserver: Option<Jobserver>) -> Self {
        Self { command, jobserver, launcher: Launcher::default() }
    }
}

impl Backend for LocalBackend<'_> {
    fn find_llvm(&self, options: &LtoOptions, bitcode: &NewestBitcode) -> Result<Llvm> {
        toolchain::find(options, bitcode).map(super::plugin_fit::with_usable_generator)
    }

    fn fingerprint(&self, llvm: &Llvm) -> String {
        toolchain::fingerprint(llvm)
    }

    fn run(&self, jobs: &[&Job<'_>], on_success: &OnSuccess<'_>) -> Vec<io::Result<Generated>> {
        let limits = Limits::new(&self.command.offload, self.jobserver.as_ref());
        let threads = limits.threads_for_each(jobs.len()).min(self.command.threads.unwrap_or(usize::MAX));
        let client = self.jobserver.as_ref().map(|jobserver| &jobserver.client);
        let needs: Vec<_> = jobs.iter().map(|job| expected_memory(job)).collect();
        let overall = if jobs.len() > 1 { Some(Task::new("generating code", jobs.len() as u64)) } else { None };
        limits.run_all(&needs, |index| {
            let job = jobs[index];
            let _span = tracing::info_span!("run a code generator", gpu = job.label).entered();
            let _task = Task::new(format!("generating code for {}", job.label), 0);
            if self.command.verbose {
                messages::log(format_args!("generating code for {} with {}", job.label, job.recipe.program.display()));
            }
            let generated = self.launcher.run(job, threads, client)?;
            on_success(index, &generated);
            if let Some(overall) = &overall {
                overall.advance(1);
            }
            Ok(generated)
        })
    }

    fn cancel(&self) {
        self.launcher.cancel();
    }
}

fn expected_memory(job: &Job<'_>) -> u64 {
    let size: u64 = job.modules.iter().map(|module| module.bytes.len() as u64).sum();
    BASE_MEMORY + MEMORY_PER_BYTE * size
}
