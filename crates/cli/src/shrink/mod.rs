//! `offld shrink`: repacks the device code of finished files, with the code that a link uses.
//!
//! Each file is on its own. Its new form has no name until it has been read back and compared, so whatever stops a run
//! leaves every file old or wholly new, and another run does the rest.

mod archive;
mod contents;
mod destination;
mod file;
mod job;
pub(crate) mod kind;
mod kpack;
mod linked;
mod moves;
mod names;
mod objects;
mod report;
mod session;
mod spool;
mod targets;
pub(crate) mod tree;
mod verify;
pub(crate) mod wheel;

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use offld_linker::Result;
use rayon::prelude::*;

pub(crate) use self::destination::Destination;
use self::job::{Job, Surroundings};
use self::kind::FileKind;
pub(crate) use self::report::{FileReport, Outcome};
use self::session::{MEMORY_BUDGET, Session};
use self::targets::Targets;
use self::tree::{Tree, TreeEntry};
use crate::options::OffloadOptions;
use crate::support::budget::map_within_budget;
use crate::support::errors::cannot;
use crate::support::observer::Observer;

pub(crate) struct Request<'r> {
    pub paths: &'r [PathBuf],
    pub destination: Destination,
    /// Bundles are compressed unless `compress` says otherwise.
    pub options: OffloadOptions,
    /// For what cannot be put aside beside the output, as in a dry run.
    pub temporary_folder: &'r Path,
}

/// Gives one report for each file, in the order of the paths and then of names. An error concerns the whole run.
pub(crate) fn shrink(request: &Request<'_>, observer: &dyn Observer) -> Result<Vec<FileReport>> {
    let destination = &request.destination;
    let session = start_session(request, observer)?;
    let surroundings = Surroundings { session: &session, destination, temporary_folder: request.temporary_folder };
    let tree = Tree::walk(request.paths)?;
    destination.check(&tree)?;
    if let Destination::Copy(_) = destination {
        kpack::check_copy(&tree, &session.options.kpack)?;
    }
    let (jobs, other_links) = list_jobs(&tree);
    check_target_names(&jobs, request.paths, &surroundings)?;
    if !session.targets.keeps_all() {
        jobs.iter().for_each(|job| job.note_archives(&surroundings));
    }
    destination.prepare(&tree)?;
    if let Some(folder) = &session.options.debug_directory {
        fs::create_dir_all(folder).map_err(|error| cannot("create", folder, &error))?;
    }

    let progress = observer.start("shrinking", tree.files.iter().map(|file| file.metadata.len()).sum());
    let run = |job: &Job<'_>| {
        let report = job.run(&surroundings);
        progress.advance(report.before);
        report
    };
    let mut reports = map_within_budget(&jobs, MEMORY_BUDGET, |job| job.cost, run);

    let mut links = other_links;
    for (job, report) in jobs.iter().zip(&reports) {
        if !matches!(report.outcome, Outcome::Removed) {
            links.extend(&job.links);
        }
    }
    destination.finish(&tree, &links)?;
    if let Destination::Copy(_) = destination {
        let not_copied = || Outcome::Left("it is no regular file, and was not copied".to_owned());
        reports.extend(tree.special_files.iter().map(|it| FileReport::new(it.path.shown.display(), 0, not_copied())));
    }
    Ok(reports)
}

fn start_session<'s>(request: &Request<'_>, observer: &'s dyn Observer) -> Result<Session<'s>> {
    let mut options = request.options.clone();
    crate::repack::kpack::check_options(&options.kpack)?;
    let only_compresses = !crate::repack::is_needed(&options);
    options.compress.get_or_insert(true);
    options.memory = Some(MEMORY_BUDGET);
    if let Destination::Nowhere = request.destination {
        options.debug_directory = None;
    }
    Ok(Session { targets: Targets::new(&options.architectures)?, options, observer, only_compresses })
}

/// A job for each file, and the symbolic links that lead to none of them.
fn list_jobs(tree: &Tree) -> (Vec<Job<'_>>, Vec<&TreeEntry>) {
    let mut links: HashMap<&Path, Vec<&TreeEntry>> = HashMap::new();
    for path in tree.files.iter().flat_map(|file| &file.paths) {
        links.insert(&path.real, Vec::new());
    }
    let mut other_links = Vec::new();
    for link in &tree.symbolic_links {
        let target = fs::canonicalize(&link.path.real).unwrap_or_default();
        links.get_mut(target.as_path()).unwrap_or(&mut other_links).push(link);
    }
    let jobs = tree.files.par_iter().map(|file| {
        let its_links = file.paths.iter().flat_map(|path| &links[path.real.as_path()]);
        Job::new(file, its_links.copied().collect())
    });
    (jobs.collect(), other_links)
}

/// Refuses a name in `--offload-arch` that no file has code for, before anything is changed.
fn check_target_names(jobs: &[Job<'_>], paths: &[PathBuf], surroundings: &Surroundings<'_>) -> Result<()> {
    let targets = &surroundings.session.targets;
    let mut cheapest_first: Vec<_> = jobs.iter().collect();
    cheapest_first.sort_by_key(|job| (job.kind == FileKind::Wheel, job.file.metadata.size()));
    for job in cheapest_first {
        if targets.are_all_found() {
            return Ok(());
        }
        job.search_targets(surroundings)?;
    }
    let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    targets.refuse_unmatched(&paths.join(", "))
}
