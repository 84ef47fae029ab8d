//! Works out the new contents of one file, of whatever kind. Nothing is written here but side files.

use std::path::Path;

use offld_bundler::{Pieces, total_size};
use offld_linker::{Diagnostics, Input, Result, Store};

use super::kind::FileKind;
use super::session::{FileSession, is_same};
use super::targets::target_of_code_object;
use super::{archive, linked, names, objects};
use crate::repack::FatBinary;
use crate::repack::device_code::{self, DeviceCode, Packaging};
use crate::support::elf::strip;
use crate::support::errors::damaged;

pub(super) enum Change<'a> {
    NoDeviceCode,
    /// The options leave it as it is.
    None,
    /// It is understood, and this is why it stays as it is.
    Left(&'static str),
    To(Pieces<'a>),
}

/// How much memory shrinking or checking a file would take, if all its bundles were in progress at once.
pub(super) fn memory_needed(input: &Input<'_>, store: &Store) -> u64 {
    let groups = device_code::find(store, input, &mut Diagnostics::default()).unwrap_or_default();
    store.release(input.bytes);
    2 * groups.iter().map(DeviceCode::unpacked_size).sum::<u64>()
}

/// `path` says what a loose file is for. An error means that the file is not understood, or cannot be shrunk so.
pub(super) fn shrink<'a>(input: &Input<'a>, path: &Path, session: &FileSession<'a>) -> Result<Change<'a>> {
    let kind = FileKind::of(path, input.bytes);
    let pieces = match kind {
        FileKind::Linked => linked::rewrite(input, session)?,
        FileKind::Object => objects::rewrite(std::slice::from_ref(input), session)?.pop().flatten(),
        FileKind::Archive => archive::rewrite(input, session)?,
        FileKind::Bundle => bundles(input, session)?,
        FileKind::CodeObject if names::is_debug_file(path) => return Ok(Change::Left("it is a debug file")),
        FileKind::CodeObject => code_object(input, path, session)?,
        FileKind::KpackArchive if session.run.only_compresses => return Ok(Change::None),
        FileKind::KpackArchive if session.run.targets.is_last_resort(input.bytes) => {
            return Ok(Change::Left("it is for other targets, but a library would keep no target without it"));
        }
        FileKind::KpackArchive => return Ok(Change::Left("a kpack archive can only be removed as a whole")),
        FileKind::Wheel => return Ok(Change::Left("it is a wheel inside a wheel")),
        FileKind::Other => return Ok(Change::NoDeviceCode),
    };
    let Some(pieces) = pieces else { return why_unchanged(input, path, session) };
    let is_no_smaller = total_size(&pieces) >= input.bytes.len() as u64;
    if (is_no_smaller && session.run.only_compresses) || is_same(input.bytes, &pieces, session.store) {
        return Ok(Change::None);
    }
    Ok(Change::To(pieces))
}

fn bundles<'a>(input: &Input<'a>, session: &FileSession<'a>) -> Result<Option<Pieces<'a>>> {
    let fat_binary = FatBinary { input, bytes: input.bytes, pointers: &[], other_references: &[] };
    Ok(session.repack(&[fat_binary])?.pop().flatten().map(|new| new.pieces))
}

fn code_object<'a>(input: &Input<'a>, path: &Path, session: &FileSession<'_>) -> Result<Option<Pieces<'a>>> {
    if !strip::is_code_object(input.bytes) {
        return Ok(None);
    }
    let Some(target) = target_of_code_object(input.bytes) else {
        return Err(damaged(input, "its processor is not one that offld knows"));
    };
    if session.run.targets.are_all_others(std::slice::from_ref(&target)) {
        return Err(damaged(input, format!("--offload-arch leaves nothing of it\n>>> it has code for {target}")));
    }
    // The id of a bundle's entry can state the features of version 4 and later only.
    let has_target_id = offld_amdgpu::code_object_version(input.bytes) >= Some(4);
    if names::is_loaded_by_hip(path) && has_target_id && session.run.options.compress == Some(true) {
        // Stripping reads all headers, so damage is found while it can be told from a fault of ours.
        strip::strip_debug(input.bytes).map_err(|error| damaged(input, error))?;
        return session.repacker.bundle(&[(target, input.bytes)]).map(Some);
    }
    let id = offld_bundler::EntryId::for_code_object(&target);
    session.repacker.finish_entry(&id, input.bytes).map_err(|cause| damaged(input, cause))
}

fn why_unchanged<'a>(input: &Input<'a>, path: &Path, session: &FileSession<'a>) -> Result<Change<'a>> {
    let groups = device_code::find(session.store, input, &mut Diagnostics::default())?;
    let compresses = session.run.options.compress == Some(true);
    for group in &groups {
        match &group.packaging {
            Packaging::Containers(_) if FileKind::of(path, input.bytes) == FileKind::Linked => {
                return Ok(Change::Left("its device code is in offload containers, which HIP's options do not suit"));
            }
            Packaging::Sections(_) | Packaging::Containers(_) => return Ok(Change::Left(NOT_LINKED)),
            Packaging::CodeObject(part) if !strip::is_code_object(part.bytes) => return Ok(Change::Left(NOT_LINKED)),
            Packaging::CodeObject(_) if compresses && !names::is_loaded_by_hip(path) => {
                return Ok(Change::Left("HIP is not known to be its reader, and others take no compressed bundle"));
            }
            _ => {}
        }
    }
    Ok(if groups.is_empty() { Change::NoDeviceCode } else { Change::None })
}

const NOT_LINKED: &str = "its device code is not linked yet; give the options to its link";
