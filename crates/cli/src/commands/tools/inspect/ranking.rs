//! `offld inspect` on a folder or a wheel: its files, by how much device code each has.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};

use offld_linker::{Diagnostics, Input, Result, Store};
use rayon::prelude::*;
use serde::Serialize;

use super::payload;
use super::report::{REPORT_VERSION, TargetReport, total_by_target};
use crate::process::Terminal;
use crate::process::progress::Task;
use crate::repack::device_code::{self, DeviceCode, Part};
use crate::shrink::kind::FileKind;
use crate::shrink::tree::{Tree, TreeFile};
use crate::shrink::wheel::Wheel;
use crate::support::budget::{DEFAULT_BUDGET, map_within_budget};
use crate::support::errors::{cannot, damaged};
use crate::support::observer::Progress;

/// The JSON form, which `docs/tools.md` documents.
#[derive(Serialize)]
pub(super) struct Ranking {
    pub version: u32,
    pub file: String,
    pub file_size: u64,
    pub device_size: u64,
    pub targets: Vec<TargetReport>,
    pub files: Vec<RankedFile>,
}

#[derive(Serialize)]
pub(super) struct RankedFile {
    pub file: String,
    pub file_size: u64,
    pub device_size: u64,
    pub unpacked_size: u64,
    pub targets: Vec<TargetReport>,
}

/// `None` for a file without device code.
type Finding = Result<Option<RankedFile>>;

/// Whether `path` is a folder or a wheel.
pub(super) fn holds_files(path: &Path) -> bool {
    path.is_dir() || FileKind::of(path, &[]) == FileKind::Wheel
}

/// A file that cannot be read adds a warning, unless it is `path` itself.
pub(super) fn rank(path: &Path, warnings: &mut Diagnostics) -> Result<Ranking> {
    let tree = Tree::walk(&[PathBuf::from(path)])?;
    let file_size = tree.files.iter().map(|file| file.metadata.len()).sum();
    let progress = Task::new("inspecting files", file_size);
    let files: Vec<_> = tree.files.par_iter().map(|file| (file, cost(file))).collect();
    let results = map_within_budget(
        &files,
        DEFAULT_BUDGET,
        |&(_, cost)| cost,
        |&(file, _)| {
            let findings = examine_file(file);
            progress.advance(file.metadata.len());
            findings
        },
    );

    let mut files = Vec::new();
    for (file, result) in tree.files.iter().zip(results) {
        let findings = if file.is_named { result? } else { result.unwrap_or_else(|errors| vec![Err(errors)]) };
        for finding in findings {
            match finding {
                Ok(file) => files.extend(file),
                Err(errors) => errors.0.into_iter().for_each(|error| warnings.add_warning(error.message)),
            }
        }
    }
    files.sort_by_key(|file| Reverse(file.device_size));
    Ok(Ranking {
        version: REPORT_VERSION,
        file: path.display().to_string(),
        file_size,
        device_size: files.iter().map(|file| file.device_size).sum(),
        targets: total_by_target(files.iter().flat_map(|file| &file.targets).cloned()),
        files,
    })
}

/// What a file counts against the bound on memory.
fn cost(file: &TreeFile) -> u64 {
    let store = Store::default();
    let Ok(input) = store.open(&file.path().real) else { return 0 };
    if FileKind::of(&file.path().real, input.bytes) == FileKind::Wheel {
        return DEFAULT_BUDGET;
    }
    let groups = device_code::find(&store, &input, &mut Diagnostics::default()).unwrap_or_default();
    groups.iter().map(DeviceCode::unpacked_size).sum()
}

/// A wheel gives a finding for each member.
fn examine_file(file: &TreeFile) -> Result<Vec<Finding>> {
    let path = &file.path().shown;
    let store = Store::default();
    let failure = |error| cannot("open", path, &error);
    let input = store.open(path).map_err(failure)?;
    let kind = FileKind::of(path, input.bytes);
    if kind.can_hold_device_code() {
        return Ok(vec![examine(&input, &store)]);
    }
    let mut findings = Vec::new();
    if kind == FileKind::Wheel {
        let file = File::open(path).map_err(failure)?;
        let wheel = Wheel::open(&file, path)?;
        for member in wheel.members.iter().filter(|member| member.kind.can_hold_device_code()) {
            let store = Store::default();
            findings
                .push(wheel.unpack(member, &std::env::temp_dir(), &store).and_then(|input| examine(&input, &store)));
        }
    }
    Ok(findings)
}

fn examine(input: &Input<'_>, store: &Store) -> Finding {
    let mut warnings = Diagnostics::default();
    let groups = device_code::find(store, input, &mut warnings)?;
    if groups.is_empty() {
        return if warnings.0.is_empty() { Ok(None) } else { Err(warnings) };
    }
    let read = |index, parts: &[Part<'_>]| {
        let mut entries = Vec::new();
        for part in parts.iter().filter(|part| part.is_device_code()) {
            let payload = payload::read(part, index);
            let payload = payload.map_err(|cause| damaged(input, format!("{} is damaged: {cause}", part.id)))?;
            entries.push(TargetReport::of_entry(&payload.entry));
        }
        Ok(entries)
    };
    let entries = device_code::visit_all("inspecting", &groups, store, &Terminal, read)?;
    Ok(Some(RankedFile {
        file: input.name.to_string(),
        file_size: input.bytes.len() as u64,
        device_size: groups.iter().map(DeviceCode::size).sum(),
        unpacked_size: groups.iter().map(DeviceCode::unpacked_size).sum(),
        targets: total_by_target(entries.into_iter().flatten()),
    }))
}
