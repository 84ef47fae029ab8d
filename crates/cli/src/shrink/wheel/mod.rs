//! Shrinks a Python wheel as a folder. Members that stay are copied as they are packed, and `RECORD` is rewritten.

mod reader;
mod record;
mod writer;

use std::fs::File;
use std::path::Path;

use offld_linker::{Input, Result, Store};
use rayon::prelude::*;

use self::reader::Member;
pub(crate) use self::reader::Wheel;
use self::reader::refusal;
use self::writer::{Fate, WheelWriter};
use super::kind::FileKind;
use super::report::{FileReport, Outcome};
use super::session::{MEMORY_BUDGET, Session};
use super::{contents, file, names};
use crate::support::budget::map_within_budget;
use crate::support::errors::cannot;

/// The most members that are unpacked at a time, and their size unless one alone is larger.
const BATCH_COUNT: usize = 64;
const BATCH_SIZE: u64 = 1 << 30;

/// Notes the targets in a wheel, until each name has been found.
pub(super) fn search_targets(wheel: &Wheel<'_>, scratch: &Path, session: &Session<'_>) -> Result<()> {
    let mut members: Vec<_> = wheel.members.iter().collect();
    members.sort_by_key(|member| member.size);
    for member in members {
        if !member.kind.can_hold_device_code() {
            session.targets.note(names::targets_of_data_file(Path::new(&member.name)));
        } else if !session.targets.are_all_found() {
            let store = Store::default();
            session.targets.search(&wheel.unpack(member, scratch, &store)?, &store);
        }
    }
    Ok(())
}

/// Notes the kpack archives in a wheel. One that cannot be unpacked serves no key, so more stays.
pub(super) fn note_archives(wheel: &Wheel<'_>, scratch: &Path, session: &Session<'_>) {
    for member in wheel.members.iter().filter(|member| member.kind == FileKind::KpackArchive) {
        if let Ok(input) = wheel.unpack(member, scratch, &Store::default()) {
            session.targets.note_archive(input.bytes);
        }
    }
}

/// Writes the new wheel to an empty `output`, which is of use only if the outcome is `Rewritten`.
///
/// Members are unpacked in the folder `scratch`.
pub(super) fn shrink(
    file: &File,
    path: &Path,
    output: &File,
    scratch: &Path,
    session: &Session<'_>,
) -> Result<FileReport> {
    let size = file.metadata().map_err(|error| cannot("read", path, &error))?.len();
    let opened = Wheel::open(file, path).and_then(|wheel| Ok((record_of(&wheel)?, wheel)));
    let (record, wheel) = match opened {
        Ok(opened) => opened,
        Err(errors) => return Ok(FileReport::new(path.display(), size, Outcome::Refused(errors))),
    };
    let failure = |error| cannot("write the new", path, &error);
    let progress = session.observer.start("shrinking a wheel", wheel.members.iter().map(|member| member.size).sum());
    let mut writer = WheelWriter::new(&wheel, record, output);
    let mut members = Vec::new();
    for batch in batches(&wheel.members) {
        for (member, result) in batch.iter().zip(shrink_members(&wheel, batch, scratch, session)?) {
            let (report, fate) = result?;
            writer.add(member, fate).map_err(failure)?;
            progress.advance(member.size);
            members.push(report);
        }
    }

    let has_device_code = members.iter().any(|member| !matches!(member.outcome, Outcome::NoDeviceCode));
    let outcome = if has_device_code { Outcome::Unchanged } else { Outcome::NoDeviceCode };
    let mut report = FileReport { members, ..FileReport::new(path.display(), size, outcome) };
    if writer.has_changes() {
        report.after = writer.finish().map_err(failure)?;
        report.outcome = Outcome::Rewritten;
    }
    Ok(report)
}

/// The index of the member `RECORD`.
fn record_of(wheel: &Wheel<'_>) -> Result<usize> {
    let mut records = wheel.members.iter().filter(|member| record::is_record(&member.name));
    let (Some(record), None) = (records.next(), records.next()) else {
        return Err(refusal(wheel.path, "a wheel must have exactly one .dist-info/RECORD"));
    };
    let is_signature = |member: &Member| matches!(member.name.strip_prefix(&record.name), Some(".jws" | ".p7s"));
    if wheel.members.iter().any(is_signature) {
        return Err(refusal(wheel.path, "its RECORD is signed; take the signature out, shrink it, and sign it again"));
    }
    Ok(record.index)
}

fn batches(mut members: &[Member]) -> Vec<&[Member]> {
    let mut batches = Vec::new();
    while !members.is_empty() {
        let mut size = 0u64;
        let fits = |member: &&Member| {
            size = size.saturating_add(member.size);
            size <= BATCH_SIZE
        };
        let (batch, rest) = members.split_at(members.iter().take(BATCH_COUNT).take_while(fits).count().max(1));
        batches.push(batch);
        members = rest;
    }
    batches
}

/// A member that is ready to be shrunk.
struct UnpackedMember<'m, 's> {
    member: &'m Member,
    /// Empty if the member can hold no device code.
    input: Input<'s>,
    cost: u64,
}

fn shrink_members(
    wheel: &Wheel<'_>,
    batch: &[Member],
    scratch: &Path,
    session: &Session<'_>,
) -> Result<Vec<Result<(FileReport, Fate)>>> {
    let store = Store::default();
    let unpack = |index: usize| {
        let member = &batch[index];
        let mut input = Input::new(wheel.name_of(member), &[]);
        if member.kind.can_hold_device_code() {
            input = wheel.unpack(member, scratch, &store)?;
        }
        Ok(UnpackedMember { member, cost: contents::memory_needed(&input, &store), input })
    };
    let unpacked: Vec<Result<_>> = (0..batch.len()).into_par_iter().map(unpack).collect();
    let unpacked = unpacked.into_iter().collect::<Result<Vec<_>>>()?;
    let shrink = |unpacked: &UnpackedMember<'_, '_>| {
        let result = shrink_member(wheel, unpacked, &store, scratch, session);
        store.release(unpacked.input.bytes);
        result
    };
    Ok(map_within_budget(&unpacked, MEMORY_BUDGET, |unpacked| unpacked.cost, shrink))
}

fn shrink_member(
    wheel: &Wheel<'_>,
    UnpackedMember { member, input, .. }: &UnpackedMember<'_, '_>,
    store: &Store,
    scratch: &Path,
    session: &Session<'_>,
) -> Result<(FileReport, Fate)> {
    let path = Path::new(&member.name);
    let report = |outcome| FileReport::new(&input.name, member.size, outcome);
    if member.is_file && session.targets.is_for_others(path, input) {
        return Ok((report(Outcome::Removed), Fate::Removed));
    }
    if member.kind == FileKind::Other {
        let outcome = if member.is_file { file::without_device_code(path, session) } else { Outcome::NoDeviceCode };
        return Ok((report(outcome), Fate::Copied));
    }
    let mut plan = file::plan(input, path, store, scratch, session)?;
    let Some(contents) = plan.contents else {
        return Ok((report(plan.report.outcome), Fate::Copied));
    };
    let failure = |error| cannot("write the new", &input.name.path, &error);
    let new_file = tempfile::tempfile_in(scratch).map_err(failure)?;
    file::write_and_verify(input, contents, &new_file, store, session)?;
    // Only its name tells which runtime is in the wheel.
    let runtimes = plan.report.runtimes.iter().filter_map(|runtime| runtime.file_name());
    plan.report.runtimes = runtimes.map(|name| wheel.path.join(name)).collect();
    Ok((plan.report, writer::pack(wheel, member, &new_file, scratch).map_err(failure)?))
}
