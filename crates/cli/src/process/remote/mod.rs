//! The backend that hands jobs to other machines, where the options ask for that, and the rest to this one.
//!
//! An existing engine does the distributing: a program that reads LLVM's DTLTO job file (`distributor`), or a server
//! of the Remote Execution API (`server`). Both get commands and the files for them in a `folder`. `packing` makes
//! those of any job, which the `worker` runs with the code that runs it here. `thin_lto` makes them as lld does.

mod check;
mod command;
mod compiler;
mod distributor;
pub(crate) mod folder;
mod order;
mod packing;
mod queue;
mod server;
mod thin_lto;
pub(crate) mod worker;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use offld_linker::Result;

use self::compiler::Compilers;
use self::folder::JobFolder;
use self::packing::Packed;
use self::server::Server;
use super::generators::{Jobserver, LocalBackend};
use super::messages;
use super::progress::Task;
use crate::link::codegen::job::Route;
use crate::link::codegen::toolchain::{Llvm, NewestBitcode};
use crate::link::codegen::{Backend, Generated, Job, OnSuccess};
use crate::options::{Distribution, Distributor, LinkCommand, LtoOptions};

pub(crate) struct Dispatcher<'a> {
    command: &'a LinkCommand,
    local: LocalBackend<'a>,
    compilers: Compilers,
    is_cancelled: AtomicBool,
}

/// Where a job runs.
#[derive(Clone, Copy, PartialEq)]
enum Destination<'a> {
    Here,
    /// As one command.
    Distributor(&'a Distributor),
    /// As one command for each ThinLTO module.
    ThinLto(&'a Distributor),
    Server(&'a Distribution),
}

/// The jobs with one destination, by their places among all.
struct Group<'a> {
    destination: Destination<'a>,
    places: Vec<usize>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(command: &'a LinkCommand, jobserver: Option<Jobserver>) -> Self {
        let local = LocalBackend::new(command, jobserver);
        Self { command, local, compilers: Compilers::default(), is_cancelled: AtomicBool::new(false) }
    }

    /// A job that stays here against the options says why.
    fn destination<'j>(&'j self, job: &'j Job<'_>) -> Destination<'j> {
        let own = &job.recipe.distribution;
        let is_for_device = job.recipe.triple.starts_with("amdg");
        // A device link inside a host link follows the host's options, unless it has some of its own.
        let distribution = if own.is_for_devices() { own } else { &self.command.lto.distribution };
        let wanted = if is_for_device && distribution.server.url.is_some() {
            Destination::Server(distribution)
        } else if is_for_device && distribution.devices.program.is_some() {
            Destination::Distributor(&distribution.devices)
        } else if own.thin_lto.program.is_none() {
            if distribution.is_for_devices() {
                note_local(job, "only --thinlto-distributor sends the host's code away");
            }
            return Destination::Here;
        } else if is_for_device || job.recipe.route != Route::LlvmPlugin || job.recipe.is_final {
            Destination::Distributor(&own.thin_lto)
        } else {
            Destination::ThinLto(&own.thin_lto)
        };
        let obstacle = match wanted {
            Destination::ThinLto(_) => thin_lto::obstacle(job),
            _ => packing::obstacle(job),
        };
        let Some(obstacle) = obstacle else { return wanted };
        note_local(job, &obstacle);
        Destination::Here
    }

    fn run_at(
        &self,
        destination: Destination<'_>,
        jobs: &[&Job<'_>],
        on_success: &OnSuccess<'_>,
    ) -> Vec<io::Result<Generated>> {
        let results = match destination {
            Destination::Here => Ok(self.local.run(jobs, on_success)),
            Destination::Distributor(distributor) => self.distribute(distributor, jobs, on_success),
            Destination::Server(distribution) => self.send_to_server(distribution, jobs, on_success),
            Destination::ThinLto(distributor) => self.distribute_thin_lto(distributor, jobs, on_success),
        };
        results.unwrap_or_else(|error| fail_all(error, jobs))
    }

    fn distribute(
        &self,
        distributor: &Distributor,
        jobs: &[&Job<'_>],
        on_success: &OnSuccess<'_>,
    ) -> io::Result<Vec<io::Result<Generated>>> {
        let _task = Task::new("waiting for the distributor", 0);
        let folder = JobFolder::in_current_folder(&self.is_cancelled)?;
        let Packed { batch, parcels } = packing::pack(jobs, distributor, &self.compilers, &folder)?;
        if !distributor.compiler_arguments.is_empty() {
            messages::log("--thinlto-remote-compiler-arg has no effect: the bitcode goes out as one job");
        }
        if self.command.verbose {
            for job in jobs {
                messages::log(format_args!("generating code for {} through the distributor", job.label));
            }
        }
        distributor::run(distributor, &self.command.options.output, &batch, &folder)?;
        let mut results = Vec::new();
        for (index, parcel) in parcels.iter().enumerate() {
            results.push(parcel.collect(&folder).inspect(|generated| on_success(index, generated)));
        }
        Ok(results)
    }

    fn send_to_server(
        &self,
        distribution: &Distribution,
        jobs: &[&Job<'_>],
        on_success: &OnSuccess<'_>,
    ) -> io::Result<Vec<io::Result<Generated>>> {
        let folder = JobFolder::temporary(&self.is_cancelled)?;
        let server = Server::reach(&distribution.server, self.command, &folder)?;
        let packed = packing::pack(jobs, &distribution.devices, &self.compilers, &folder)?;
        server.run_all(&packed, on_success)
    }

    fn distribute_thin_lto(
        &self,
        distributor: &Distributor,
        jobs: &[&Job<'_>],
        on_success: &OnSuccess<'_>,
    ) -> io::Result<Vec<io::Result<Generated>>> {
        let mut results = Vec::new();
        for (index, job) in jobs.iter().enumerate() {
            let folder = JobFolder::in_current_folder(&self.is_cancelled)?;
            let compiler = self.compilers.of(job)?;
            let generated = thin_lto::run(job, distributor, &compiler, self.command, &self.local, folder);
            results.push(generated.inspect(|generated| on_success(index, generated)));
        }
        Ok(results)
    }
}

impl Backend for Dispatcher<'_> {
    fn find_llvm(&self, options: &LtoOptions, bitcode: &NewestBitcode) -> Result<Llvm> {
        self.local.find_llvm(options, bitcode)
    }

    fn fingerprint(&self, llvm: &Llvm) -> String {
        self.local.fingerprint(llvm)
    }

    fn run(&self, jobs: &[&Job<'_>], on_success: &OnSuccess<'_>) -> Vec<io::Result<Generated>> {
        let mut groups: Vec<Group<'_>> = Vec::new();
        for (place, job) in jobs.iter().enumerate() {
            let destination = self.destination(job);
            match groups.iter_mut().find(|group| group.destination == destination) {
                Some(group) => group.places.push(place),
                None => groups.push(Group { destination, places: vec![place] }),
            }
        }
        let mut results = Vec::new();
        for Group { destination, places } in groups {
            let members: Vec<_> = places.iter().map(|&place| jobs[place]).collect();
            let report = |index: usize, generated: &Generated| on_success(places[index], generated);
            results.extend(places.iter().copied().zip(self.run_at(destination, &members, &report)));
        }
        results.sort_by_key(|(place, _)| *place);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
        self.local.cancel();
    }
}

fn note_local(job: &Job<'_>, reason: &str) {
    messages::log(format_args!("code for {} is generated on this machine: {reason}", job.label));
}

/// Only the first job has the whole error, which may be long.
fn fail_all(error: io::Error, jobs: &[&Job<'_>]) -> Vec<io::Result<Generated>> {
    let summary = error.to_string().lines().next().unwrap_or_default().to_owned();
    let mut results = vec![Err(error)];
    results.resize_with(jobs.len(), || Err(io::Error::other(summary.clone())));
    results
}
