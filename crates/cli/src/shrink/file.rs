//! Shrinks one file or member of a wheel: works out its contents, writes them, and reads them back.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use object::elf;
use offld_bundler::{Pieces, total_size};
use offld_linker::{Input, Result, Store};

use super::contents::{self, Change};
use super::report::{FileReport, Outcome};
use super::session::{FileSession, Session};
use super::spool::Spool;
use super::{names, verify};
use crate::options::OffloadOptions;
use crate::repack::Repacker;
use crate::repack::runtime::HIP_LIBRARY;
use crate::support::elf::{LE, sections};
use crate::support::errors::cannot;

/// How much of a mapped file is copied before its pages are dropped.
const COPY_STEP: usize = 8 << 20;

/// A file whose new contents are known.
pub(super) struct Plan<'a> {
    pub report: FileReport,
    /// `None` unless the outcome is `Rewritten`.
    pub contents: Option<Pieces<'a>>,
}

/// Works out what becomes of `input`, which is at `path`, and writes the side files that go with that.
pub(super) fn plan<'a>(
    input: &Input<'a>,
    path: &Path,
    store: &'a Store,
    scratch: &'a Path,
    session: &'a Session<'a>,
) -> Result<Plan<'a>> {
    let file_session = FileSession::new(session, store, scratch)?;
    let mut contents = None;
    let outcome = match contents::shrink(input, path, &file_session) {
        Ok(Change::NoDeviceCode) => without_device_code(path, session),
        Ok(Change::None) => Outcome::Unchanged,
        Ok(Change::Left(reason)) => Outcome::Left(reason.to_owned()),
        Ok(Change::To(pieces)) => {
            contents = Some(pieces);
            Outcome::Rewritten
        }
        Err(errors) if is_debug_directory_at_fault(input, path, &file_session) => return Err(errors),
        Err(errors) => Outcome::Refused(errors),
    };
    let mut report = FileReport::new(&input.name, input.bytes.len() as u64, outcome);
    if let Some(pieces) = &contents {
        file_session.repacker.write_side_files()?;
        report.after = total_size(pieces);
        report.runtimes = needed_runtimes(input);
    }
    Ok(Plan { report, contents })
}

/// Whether a file can be shrunk without the debug directory. A full disk must not pass for a file that is not understood.
fn is_debug_directory_at_fault(input: &Input<'_>, path: &Path, failed: &FileSession<'_>) -> bool {
    if failed.run.options.debug_directory.is_none() {
        return false;
    }
    let options = OffloadOptions { debug_directory: None, ..failed.run.options.clone() };
    let spool = Spool::new(failed.spool.folder, failed.store);
    Repacker::new(&options).is_ok_and(|repacker| {
        contents::shrink(input, path, &FileSession { run: failed.run, store: failed.store, repacker, spool }).is_ok()
    })
}

/// A file that looks as if `--offload-arch` should have removed it is listed.
pub(super) fn without_device_code(path: &Path, session: &Session<'_>) -> Outcome {
    if session.targets.are_all_others(&names::targets_in_name(path)) {
        return Outcome::Left("only its name speaks of another target".to_owned());
    }
    Outcome::NoDeviceCode
}

/// Writes the new `contents` of `old` to an empty `file`, and compares what that then holds with `old`.
pub(super) fn write_and_verify<'a>(
    old: &Input<'a>,
    contents: Pieces<'a>,
    file: &File,
    store: &'a Store,
    session: &Session<'_>,
) -> Result<Input<'a>> {
    let path = &old.name.path;
    write(contents, file, store).map_err(|error| cannot("write the new", path, &error))?;
    let new = read_back(file, path, store).map_err(|error| cannot("read the new", path, &error))?;
    verify::compare(old, &new, store, session)?;
    Ok(new)
}

/// Maps a file that has just been written.
pub(super) fn read_back<'a>(mut file: &File, name: &Path, store: &'a Store) -> io::Result<Input<'a>> {
    file.rewind()?;
    if file.metadata()?.len() == 0 {
        return Ok(Input::new(name, &[]));
    }
    store.adopt(file.try_clone()?, name)
}

pub(super) fn write(contents: Pieces<'_>, file: impl Write, store: &Store) -> io::Result<()> {
    let mut writer = BufWriter::new(file);
    for piece in contents {
        for step in piece.chunks(COPY_STEP) {
            writer.write_all(step)?;
            store.release(step);
        }
    }
    writer.flush()
}

fn needed_runtimes(input: &Input<'_>) -> BTreeSet<PathBuf> {
    let Ok(table) = sections(input.bytes).and_then(|sections| sections.dynamic_table(LE, input.bytes)) else {
        return BTreeSet::new();
    };
    let needed = table.iter().filter(|entry| entry.tag == elf::DT_NEEDED).filter_map(|entry| table.string(entry).ok());
    let names = needed.filter_map(|name| str::from_utf8(name).ok()).filter(|name| name.starts_with(HIP_LIBRARY));
    names.map(|name| input.name.path.with_file_name(name)).collect()
}
