//! Lets the device links of clang's old driver wait for a later step, which runs all targets at once.
//!
//! A link waits only if clang's own list of jobs shows that nobody but offld will read its output. In any doubt it
//! runs now, as it would for any other caller. `offload::deferred` has the records.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, mem};

use offld_linker::{OutputKind, Result, Store};

use super::environment::all_words;
use crate::arguments::{self, Invocation};
use crate::link;
use crate::link::codegen::plan;
use crate::link::listings;
use crate::link::offload::{DeferredLink, TargetLine};
use crate::options::LinkCommand;
use crate::process::clang_jobs::{Job, Jobs};
use crate::process::threads::Threads;
use crate::process::{self, Dispatcher, Terminal, messages};

/// What to write in place of this link's output, if it can wait. `words` are `arguments` and `OFFLD_FLAGS`.
pub(super) fn defer(arguments: &[OsString], words: &[OsString], invocation: &Invocation) -> Option<DeferredLink> {
    if !can_wait(invocation) {
        return None;
    }
    let jobs = Jobs::of_parent()?;
    let bundler = bundler_of_all_links(&jobs)?;
    let without_offld_flags = arguments::parse(&arguments::expand_response_files(arguments).ok()?);
    if needs_own_process(&without_offld_flags) {
        return None;
    }
    Some(DeferredLink { words: words.to_vec(), is_for_host_link: leads_to_host_link(&jobs, bundler) })
}

/// Runs deferred links whose bundle goes elsewhere than to our host link. Gives their code objects.
pub(crate) fn link_deferred(lines: &[TargetLine], bundle: &Path) -> Result<Vec<Vec<u8>>> {
    let Invocation { mut command, settings, .. } = arguments::parse(&all_words(&["-o".into(), bundle.into()])?);
    follow_host_link(&mut command);
    let mut threads = Threads::new(command.threads);
    threads.start(std::iter::empty())?;
    let store = Store::default();
    let backend = Dispatcher::new(&command, threads.jobserver());
    let result = threads.install(|| link::run_deferred(&command, &store, lines, process::services(&backend)));
    // The calling thread cannot join another pool, so this one stays for the rest of the process.
    threads.return_tokens();
    mem::forget(threads);
    let (code_objects, report) = result?;
    store.check_whole()?;
    messages::emit(&report.warnings, settings.style);
    listings::write(&report, &settings, &Terminal)?;
    Ok(code_objects)
}

/// Makes the options that send device code to other machines hold for all steps of one clang.
///
/// Clang gives `-Wl` to the host link alone. So a device link looks for them there, and a host link notes whether its
/// device links did. This must come before a fork, which changes the parent.
pub(super) fn share_distribution(command: &mut LinkCommand) {
    if is_for_device(command) {
        follow_host_link(command);
    } else if command.lto.distribution.is_for_devices()
        && let Some(jobs) = Jobs::of_parent()
    {
        let mut links = jobs.all.iter().filter(|job| is_device_link(job)).peekable();
        command.lto.has_distributed_steps = links.peek().is_some() && links.all(Job::is_offld);
    }
}

fn follow_host_link(command: &mut LinkCommand) {
    if command.lto.distribution.is_for_devices() {
        return;
    }
    let Some(jobs) = Jobs::of_parent() else { return };
    let Some(host_link) = jobs.all.iter().find(|job| is_host_link(job)) else { return };
    let Ok(words) = arguments::expand_response_files(&host_link.arguments) else { return };
    let host = arguments::parse(&distribution_words(words)).command.lto.distribution;
    if host.is_for_devices() {
        command.lto.distribution.devices = host.devices;
        command.lto.distribution.server = host.server;
    }
}

/// Those options alone, since parsing others may read a pipe that the host link needs. Each has a value.
fn distribution_words(words: Vec<OsString>) -> Vec<OsString> {
    let mut kept = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        let Some(name) = text.strip_prefix("--").or(text.strip_prefix('-')) else { continue };
        if name.starts_with("offload-remote") || name.starts_with("offload-distributor") {
            let value = if name.contains('=') { None } else { words.next() };
            kept.push(word);
            kept.extend(value);
        }
    }
    kept
}

fn is_for_device(command: &LinkCommand) -> bool {
    command.machine == Some(offld_amdgpu::MACHINE) || plan::named_processor(command).is_some_and(is_gpu)
}

fn is_device_link(job: &Job) -> bool {
    job.arguments.starts_with(&["-flavor".into(), "gnu".into()])
}

fn is_host_link(job: &Job) -> bool {
    job.is_offld() && job.arguments.iter().any(|word| word == "elf_x86_64")
}

/// Whether this is a device link that will mean the same when its command line is read again.
fn can_wait(invocation: &Invocation) -> bool {
    let Invocation { command, settings, text_files, diagnostics } = invocation;
    is_for_device(command)
        && command.options.kind == OutputKind::Shared
        && !diagnostics.has_errors()
        && settings.query.is_none()
        && text_files.iter().all(|path| path.is_file())
        // A reproducer must work after clang's temporary files are gone.
        && settings.reproduce.is_none()
        && env::var_os("LLD_REPRODUCE").is_none()
}

fn is_gpu(processor: &str) -> bool {
    processor.starts_with("gfx")
}

/// Whether clang's line for the link has options that concern a whole process, which the later step would not heed.
fn needs_own_process(Invocation { command, settings, .. }: &Invocation) -> bool {
    let offload = &command.offload;
    settings.time_trace.is_some()
        || offload.cache_directory.is_some()
        || offload.jobs.is_some()
        || offload.memory.is_some()
        || offload.strip_debug
}

/// The job that bundles the outputs of all `lld` steps, if they and it are offld and nobody else sees those files.
fn bundler_of_all_links(jobs: &Jobs) -> Option<usize> {
    let mut bundlers = Vec::new();
    for (index, job) in jobs.all.iter().enumerate() {
        if !is_device_link(job) {
            continue;
        }
        let reader = jobs.only_reader_of(index)?;
        if !job.is_offld() || !is_our_bundler(&jobs.all[reader]) {
            return None;
        }
        bundlers.push(reader);
    }
    bundlers.dedup();
    match bundlers[..] {
        [only] => Some(only),
        _ => None,
    }
}

fn is_our_bundler(job: &Job) -> bool {
    job.is_offld() && job.arguments.iter().any(|word| word == "-type=o")
}

/// Whether the job after the bundler assembles a temporary object that only an x86-64 link by offld reads.
fn leads_to_host_link(jobs: &Jobs, bundler: usize) -> bool {
    let assembler = bundler + 1;
    let Some(job) = jobs.all.get(assembler) else { return false };
    if !job.arguments.iter().any(|word| word.as_bytes().ends_with(b".mcin")) {
        return false;
    }
    let Some(reader) = jobs.only_reader_of(assembler) else { return false };
    let linker = &jobs.all[reader];
    let asks_for_reproducer = |word: &OsString| word.to_string_lossy().trim_start_matches('-').starts_with("reproduce");
    is_host_link(linker) && !linker.arguments.iter().any(asks_for_reproducer)
}
