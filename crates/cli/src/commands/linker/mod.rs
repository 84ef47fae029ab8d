//! The process around a link: its environment, threads, output file, messages and exit.

mod deferral;
mod environment;
mod other_machine;
mod reproduce;

use std::ffi::OsString;
use std::mem;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use offld_linker::options::Flavor;
use offld_linker::{Diagnostics, Input, OutputKind, Result, Source, Store};
use tracing::info_span;

pub(crate) use self::deferral::link_deferred;
pub(crate) use self::environment::all_words;
use crate::arguments::{self, Invocation, Query, Settings, manual};
use crate::commands::step::Step;
use crate::commands::tools;
use crate::link::codegen::{final_extension, plugin_options};
use crate::link::listings;
use crate::link::offload::foreign;
use crate::link::{self, Linked};
use crate::options::LinkCommand;
use crate::process::clang_jobs::Jobs;
use crate::process::fork::Fork;
use crate::process::messages::{self, conclude, print};
use crate::process::threads::{self, Threads};
use crate::process::time_trace::TimeTrace;
use crate::process::{self, Dispatcher, Terminal, statistics};
use crate::repack::kpack::{ArchiveUpdate, Durability};
use crate::support::output::{FileMode, OutputFile, write_file};

/// Runs a link with the command line of lld or of GNU ld.
pub(crate) fn link(step: &Step<'_>, flavor: Flavor) -> ExitCode {
    link_translated(step, flavor, step.arguments, &Diagnostics::default())
}

/// `arguments` stand for those of `step`. The `warnings` about that are printed unless another tool takes the step.
pub(crate) fn link_translated(
    step: &Step<'_>,
    flavor: Flavor,
    arguments: &[OsString],
    warnings: &Diagnostics,
) -> ExitCode {
    let mut words = match all_words(arguments) {
        Ok(words) => words,
        Err(errors) => return conclude(Err(errors)),
    };
    if flavor == Flavor::Gnu {
        words.insert(0, arguments::GNU_FLAVOR.into());
    }
    let mut invocation = arguments::parse(&words);
    if let Some(reason) = other_machine::by_options(&words, &invocation.settings) {
        invocation.diagnostics.append(step.hand_on(&reason, &invocation.command.options.output));
    }
    if let Some(link) = deferral::defer(arguments, &words, &invocation) {
        return conclude(link.to_bytes().and_then(|bytes| write_file(&invocation.command.options.output, &bytes)));
    }
    let Invocation { mut command, settings, text_files, diagnostics } = invocation;
    if command.lto.plugin_options.iter().any(|option| final_extension(option).is_some()) {
        command.lto.is_for_bundle = Jobs::of_parent().is_some_and(|jobs| jobs.bundles_a_link());
    }
    deferral::share_distribution(&mut command);
    environment::add_library_paths(&mut command);
    let threads = Threads::new(command.threads);
    let fork = Fork::new(!settings.no_fork);
    let mut job = LinkerRun {
        words,
        command,
        settings,
        text_files,
        diagnostics,
        threads,
        fork,
        is_wrapper: step.is_wrapper(),
        foreign_code: None,
    };
    if let Err(errors) = job.run() {
        job.diagnostics.append(errors);
    }
    job.threads.return_tokens();
    // The inputs are asked only now, so that a link that is ours pays nothing for it.
    if job.diagnostics.has_errors()
        && job.settings.other_emulation.is_none()
        && let Some(reason) = job.foreign_code.take().or_else(|| other_machine::by_inputs(&job.command))
    {
        job.diagnostics.append(step.hand_on(&reason, &job.command.options.output));
    }
    messages::warn(warnings);
    messages::emit(&job.diagnostics, job.settings.style);
    if job.diagnostics.has_errors() {
        return ExitCode::FAILURE;
    }
    job.fork.release_caller();
    // The kernel frees it faster.
    mem::forget(job);
    ExitCode::SUCCESS
}

/// One run of the linker.
struct LinkerRun {
    words: Vec<OsString>,
    command: LinkCommand,
    settings: Settings,
    text_files: Vec<PathBuf>,
    /// What will be printed at the end.
    diagnostics: Diagnostics,
    threads: Threads,
    fork: Fork,
    /// Whether the link is a call of `clang-linker-wrapper`.
    is_wrapper: bool,
    /// Where it holds device code that is work for LLVM's wrapper.
    foreign_code: Option<String>,
}

impl LinkerRun {
    fn run(&mut self) -> Result<()> {
        if self.answer_query()? {
            return Ok(());
        }
        self.diagnostics.check_under(&self.command.options)?;
        let trace = if self.settings.time_trace.is_some() || self.settings.statistics {
            Some(TimeTrace::install())
        } else {
            None
        };
        // The maps and all that borrows them are left to the kernel, which frees them faster.
        let store = Box::leak(Box::default());
        let output = info_span!("Link").in_scope(|| self.make_output(store));
        if let Some(trace) = &trace
            && let Some(path) = &self.settings.time_trace
        {
            let json = trace.to_json(self.settings.time_trace_granularity);
            write_file(&self.or_beside_output(path, ".time-trace"), json.as_bytes())?;
        }
        let (output, archives) = output?;
        if self.command.lto.thin_index.is_whole_link {
            return Ok(());
        }
        if let Some(archives) = archives {
            archives.commit(Durability::Cached)?;
        }
        if let Some(trace) = &trace
            && self.settings.statistics
        {
            let tables = statistics::render(trace, output.file());
            messages::log(format_args!("statistics for {}\n\n{tables}", self.command.options.output.display()));
        }
        if self.fork.is_child() {
            output.put_off_deletion();
        }
        // This is last, so that no failure comes after the old output is gone.
        output.commit()
    }

    /// Whether the answer is all that was asked for.
    fn answer_query(&self) -> Result<bool> {
        let Some(query) = self.settings.query else { return Ok(false) };
        let answer = match query {
            Query::Help => manual::help(&tools::summary()),
            Query::Emulations => [manual::VERSION, manual::EMULATIONS].concat(),
            Query::Script => {
                [manual::VERSION, manual::EMULATIONS, &arguments::default_script(&self.command.options)].concat()
            }
            Query::OutputFormat => "elf64-x86-64\n".to_owned(),
            Query::Sysroot => match &self.command.search.sysroot {
                Some(sysroot) => format!("{}\n", sysroot.display()),
                None => String::new(),
            },
            Query::Banner | Query::Version => manual::VERSION.to_owned(),
        };
        print(answer.as_bytes())?;
        Ok(query >= Query::Version || self.command.requests.is_empty())
    }

    /// Gives the output and its kpack archives, neither of which has replaced anything yet.
    fn make_output(&mut self, store: &'static Store) -> Result<(OutputFile, Option<ArchiveUpdate>)> {
        let inputs = self.load(store);
        if self.command.options.output.as_os_str().is_empty() {
            self.command.options.output = "a.out".into();
        }
        // A link that cannot find its inputs gets a reproducer too.
        self.write_reproducer(store)?;
        let inputs = inputs?;
        if self.command.verbose {
            for path in self.files_read(store) {
                messages::log(path.display());
            }
        }

        self.command.options.skip_teardown = true;
        let options = &self.command.options;
        let mode = if options.kind == OutputKind::Relocatable { FileMode::Data } else { FileMode::Program };
        let find_foreign_code = |inputs| self.threads.install(|| foreign::in_host_link(options, inputs, store));
        // The linker's `-r` would copy that code, where the wrapper's must link it.
        if self.is_wrapper
            && options.kind == OutputKind::Relocatable
            && let Some(reason) = find_foreign_code(inputs.clone())
        {
            self.foreign_code = Some(reason);
            return Err(Diagnostics::error("offld cannot link all device code of this object"));
        }
        let output = if self.settings.update_in_place && !self.command.lto.thin_index.is_whole_link {
            OutputFile::reuse_or_create(&options.output, mode, &self.files_read(store))?
        } else {
            OutputFile::create(&options.output, mode)?
        };
        let sink = output.sink()?;
        let backend = Dispatcher::new(&self.command, self.threads.jobserver());
        let services = process::services(&backend);
        let wants_listings = options.listings != Default::default();
        let inputs_again = if wants_listings || self.is_wrapper { inputs.clone() } else { Vec::new() };
        let result = self.threads.install(|| link::run(&self.command, store, inputs, &sink, services));
        // An input that changed during the link explains any other error, so it is reported first.
        self.threads.install(|| store.check_whole())?;
        if result.is_err() && self.is_wrapper {
            self.foreign_code = find_foreign_code(inputs_again.clone());
        }
        if result.is_err() && wants_listings && self.foreign_code.is_none() {
            let report = self.threads.install(|| offld_linker::list_after_failure(options, &inputs_again));
            if let Err(errors) = listings::write(&report, &self.settings, &Terminal) {
                self.diagnostics.append(errors);
            }
        }
        let Linked { mut report, archives } = result?;

        self.diagnostics.append(mem::take(&mut report.warnings));
        listings::write(&report, &self.settings, &Terminal)?;
        self.diagnostics.check_under(&self.command.options)?;
        if let Some(path) = &self.settings.dependency_file {
            listings::write_dependencies(path, &self.command.options.output, &self.files_read(store))?;
        }
        // The caller of a link that forks does not wait for the exit.
        if !self.fork.is_child() && self.threads.has_several() {
            self.threads.install(|| store.release_all());
        }
        Ok((output, archives))
    }

    /// Maps the inputs, and starts threads as soon as the link is known to be worth them.
    fn load(&mut self, store: &'static Store) -> Result<Vec<Input<'static>>> {
        let looks_large = threads::looks_large(&self.command);
        if looks_large {
            self.fork.enter();
            self.threads.start(threads::named_sizes(&self.command))?;
        } else {
            self.threads.stay_alone()?;
        }
        let LinkCommand { requests, search, options, .. } = &mut self.command;
        let inputs = self.threads.install(|| offld_linker::load(store, requests, search, options))?;
        let names_input = |source: &Source| matches!(source, Source::File(_) | Source::Library(_));
        if inputs.is_empty() && !requests.iter().any(|request| names_input(&request.source)) {
            return Err(Diagnostics::error("no input files"));
        }
        if !looks_large && threads::is_large(&inputs) {
            self.fork.enter();
            self.threads.start(inputs.iter().map(|input| input.bytes.len() as u64))?;
        }
        Ok(inputs)
    }

    fn write_reproducer(&self, store: &Store) -> Result<()> {
        let Some(path) = self.settings.reproduce.clone().or_else(environment::reproducer_path) else { return Ok(()) };
        let path = self.or_beside_output(&path, ".repro.tar");
        reproduce::write(&path, &self.words, &self.command, &self.files_read(store))
    }

    fn files_read(&self, store: &Store) -> Vec<PathBuf> {
        let mut paths = store.paths();
        paths.extend_from_slice(&self.text_files);
        for option in &self.command.lto.plugin_options {
            if let ("sample-profile", path) = plugin_options::split(option) {
                paths.push(path.into());
            }
        }
        paths.sort();
        paths.dedup();
        paths
    }

    /// An empty `path` stands for the output's, with `suffix` added.
    fn or_beside_output(&self, path: &Path, suffix: &str) -> PathBuf {
        if !path.as_os_str().is_empty() {
            return path.to_owned();
        }
        OsString::from_iter([self.command.options.output.as_os_str(), suffix.as_ref()]).into()
    }
}
