//! Takes one file of the tree from its old form to its destination.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use offld_linker::{Diagnostics, Input, Result, Store};

use super::destination::Destination;
use super::kind::FileKind;
use super::kpack::Conversion;
use super::report::{FileReport, Outcome};
use super::session::{FileSession, MEMORY_BUDGET, Session};
use super::tree::{TreeEntry, TreeFile};
use super::wheel::{self, Wheel};
use super::{contents, file, names};
use crate::support::errors::cannot;

pub(super) struct Job<'t> {
    pub file: &'t TreeFile,
    /// The symbolic links in the tree that lead to it.
    pub links: Vec<&'t TreeEntry>,
    pub kind: FileKind,
    /// What it counts against the bound on memory.
    pub cost: u64,
}

/// What all jobs of a run share.
pub(super) struct Surroundings<'s> {
    pub session: &'s Session<'s>,
    pub destination: &'s Destination,
    pub temporary_folder: &'s Path,
}

impl<'t> Job<'t> {
    /// Looks at the headers of a file. One that cannot be read fails later, when it is run.
    pub fn new(file: &'t TreeFile, links: Vec<&'t TreeEntry>) -> Self {
        let store = Store::default();
        let mut job = Self { file, links, kind: FileKind::Other, cost: 0 };
        if let Ok(input) = job.open(&store) {
            job.kind = FileKind::of(&file.path().real, input.bytes);
            job.cost =
                if job.kind == FileKind::Wheel { MEMORY_BUDGET } else { contents::memory_needed(&input, &store) };
        }
        job
    }

    /// Notes the targets in the file, until each name has been found.
    pub fn search_targets(&self, surroundings: &Surroundings<'_>) -> Result<()> {
        let targets = &surroundings.session.targets;
        let store = Store::default();
        if self.kind == FileKind::Other {
            targets.note(names::targets_of_data_file(&self.file.path().real));
        } else if self.kind != FileKind::Wheel {
            targets.search(&self.open(&store)?, &store);
        } else if let Ok(wheel) = Wheel::open(&self.open_file()?, &self.file.path().shown) {
            wheel::search_targets(&wheel, surroundings.temporary_folder, surroundings.session)?;
        }
        Ok(())
    }

    /// Notes the kpack archive that the file is, or those in it. One that cannot be read fails later, when it is run.
    pub fn note_archives(&self, surroundings: &Surroundings<'_>) {
        if self.kind == FileKind::KpackArchive
            && let Ok(input) = self.open(&Store::default())
        {
            surroundings.session.targets.note_archive(input.bytes);
        }
        if self.kind == FileKind::Wheel
            && let Ok(file) = self.open_file()
            && let Ok(wheel) = Wheel::open(&file, &self.file.path().shown)
        {
            wheel::note_archives(&wheel, surroundings.temporary_folder, surroundings.session);
        }
    }

    pub fn run(&self, surroundings: &Surroundings<'_>) -> FileReport {
        self.try_run(surroundings).unwrap_or_else(|errors| self.report(Outcome::Failed(errors)))
    }

    fn try_run(&self, surroundings: &Surroundings<'_>) -> Result<FileReport> {
        let wants_archives = surroundings.session.options.kpack.directory.is_some();
        let mut report = match self.kind {
            FileKind::Linked if wants_archives => self.move_to_archives(surroundings)?,
            FileKind::Wheel if wants_archives => {
                self.refusal("no kpack archive can be added to a wheel\n>>> unpack it, and shrink the folder")
            }
            FileKind::Wheel => self.shrink_wheel(surroundings)?,
            _ => self.shrink_file(surroundings)?,
        };
        match report.outcome {
            Outcome::Refused(errors) if self.file.is_named => report.outcome = Outcome::Failed(errors),
            Outcome::Rewritten | Outcome::Removed => {}
            _ => surroundings.destination.keep(self.file)?,
        }
        Ok(report)
    }

    fn shrink_file(&self, surroundings: &Surroundings<'_>) -> Result<FileReport> {
        let Surroundings { session, destination, temporary_folder } = surroundings;
        let scratch = destination.scratch_folder(self.file, temporary_folder);
        let store = Store::default();
        let input = self.open(&store)?;
        if self.file.is_named && self.kind == FileKind::Other {
            return Ok(self.refusal("not a library, program, object, archive, bundle, code object or wheel"));
        }
        if !self.file.is_named && session.targets.is_for_others(&self.file.path().real, &input) {
            if let Some(alias) = self.wanted_alias(session) {
                return Ok(self.report(Outcome::Left(format!("it is for another target, but {alias} leads to it"))));
            }
            destination.remove(self.file, &self.links)?;
            return Ok(self.report(Outcome::Removed));
        }
        // Under another of its names it may have another reader.
        let path = self.file.paths.iter().find(|path| !names::is_loaded_by_hip(&path.real)).unwrap_or(self.file.path());
        let plan = file::plan(&input, &path.real, &store, &scratch, session)?;
        let Some(contents) = plan.contents else { return Ok(plan.report) };
        if let Some(refusal) = self.refuse_to_part_links(destination) {
            return Ok(refusal);
        }
        if let Some(new) = destination.create(self.file)? {
            file::write_and_verify(&input, contents, new.file(), &store, session)?;
            destination.commit(self.file, new)?;
        }
        Ok(plan.report)
    }

    fn move_to_archives(&self, surroundings: &Surroundings<'_>) -> Result<FileReport> {
        let Surroundings { session, destination, temporary_folder } = surroundings;
        let store = Store::default();
        let input = self.open(&store)?;
        let mut paths = destination.paths_of(self.file);
        if paths.is_empty() {
            paths = Destination::InPlace.paths_of(self.file);
        }
        let file_session = FileSession::new(session, &store, temporary_folder)?;
        let conversion = match Conversion::plan(&input, &paths, &file_session) {
            Ok(Some(conversion)) => conversion,
            Ok(None) => return self.shrink_file(surroundings),
            // The debug directory may be at fault, and a full disk must not pass for a file that is not understood.
            Err(errors) if session.options.debug_directory.is_some() => return Err(errors),
            Err(errors) => return Ok(self.report(Outcome::Refused(errors))),
        };
        if let Some(refusal) = self.refuse_to_part_links(destination) {
            return Ok(refusal);
        }
        file_session.repacker.write_side_files()?;
        let report = FileReport { after: conversion.size(), ..self.report(Outcome::Rewritten) };
        if let Some(new) = destination.create(self.file)? {
            conversion.write_and_verify(new.file(), &store, session)?;
            destination.commit(self.file, new)?;
        }
        Ok(report)
    }

    fn shrink_wheel(&self, surroundings: &Surroundings<'_>) -> Result<FileReport> {
        let Surroundings { session, destination, temporary_folder } = surroundings;
        let path = &self.file.path().shown;
        let old = self.open_file()?;
        let scratch = destination.scratch_folder(self.file, temporary_folder);
        let Some(new) = destination.create(self.file)? else {
            // Only packing it tells its size.
            let trial = tempfile::tempfile_in(&scratch).map_err(|error| cannot("write in", &scratch, &error))?;
            let report = wheel::shrink(&old, path, &trial, &scratch, session)?;
            return Ok(self.unless_links_part(report, destination));
        };
        let report = self.unless_links_part(wheel::shrink(&old, path, new.file(), &scratch, session)?, destination);
        if let Outcome::Rewritten = report.outcome {
            destination.commit(self.file, new)?;
        }
        Ok(report)
    }

    fn unless_links_part(&self, report: FileReport, destination: &Destination) -> FileReport {
        match report.outcome {
            Outcome::Rewritten => self.refuse_to_part_links(destination).unwrap_or(report),
            _ => report,
        }
    }

    /// A hard link that is not in the tree would keep the old file, and no space would be freed.
    fn refuse_to_part_links(&self, destination: &Destination) -> Option<FileReport> {
        let elsewhere = self.file.metadata.nlink().saturating_sub(self.file.paths.len() as u64);
        if elsewhere == 0 || matches!(destination, Destination::Copy(_)) {
            return None;
        }
        Some(self.refusal("it has a hard link outside the paths that were named\n>>> name that too, or use -o"))
    }

    /// Another name of the file that speaks of a target that stays. Users make such links to serve a similar processor.
    fn wanted_alias(&self, session: &Session<'_>) -> Option<String> {
        let hard_links = if self.file.paths.len() > 1 { &self.file.paths[..] } else { &[] };
        let mut aliases = self.links.iter().map(|link| &link.path).chain(hard_links);
        let alias = aliases.find(|alias| {
            let mut targets = names::targets_of_data_file(&alias.real);
            targets.extend(names::targets_in_name(&alias.real));
            !targets.is_empty() && !session.targets.are_all_others(&targets)
        });
        alias.map(|alias| alias.shown.display().to_string())
    }

    fn open_file(&self) -> Result<File> {
        File::open(&self.file.path().real).map_err(|error| cannot("open", &self.file.path().shown, &error))
    }

    fn open<'s>(&self, store: &'s Store) -> Result<Input<'s>> {
        let path = &self.file.path().shown;
        store.adopt(self.open_file()?, path).map_err(|error| cannot("read", path, &error))
    }

    fn refusal(&self, cause: &str) -> FileReport {
        self.report(Outcome::Refused(Diagnostics::error(format!("{}: {cause}", self.file.path().shown.display()))))
    }

    fn report(&self, outcome: Outcome) -> FileReport {
        FileReport::new(self.file.path().shown.display(), self.file.metadata.len(), outcome)
    }
}
