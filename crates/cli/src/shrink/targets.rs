//! `--offload-arch` for a whole run: which loose files are for other targets, and whether every name is in use.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use offld_bundler::TargetId;
use offld_linker::{Diagnostics, Input, Result, Store};

use super::kind::FileKind;
use super::names;
use crate::repack::device_code::{self, Packaging};
use crate::repack::droppable_target;
use crate::support::target_id;

/// The named targets, and those that the files have shown so far.
pub(super) struct Targets {
    names: Vec<TargetId>,
    seen: Mutex<BTreeSet<TargetId>>,
    /// The keys for which some kpack archive has code that stays.
    served_keys: Mutex<BTreeSet<String>>,
}

impl Targets {
    pub fn new(names: &[String]) -> Result<Self> {
        let names = names.iter().map(|name| name.parse()).collect::<offld_bundler::Result<_>>();
        let names = names.map_err(|error| Diagnostics::error(format!("--offload-arch: {error}")))?;
        Ok(Self { names, seen: Mutex::default(), served_keys: Mutex::default() })
    }

    pub fn keeps_all(&self) -> bool {
        self.names.is_empty()
    }

    /// Whether code for `targets` is known to be of no use on the named devices.
    pub fn are_all_others(&self, targets: &[TargetId]) -> bool {
        !self.keeps_all() && !targets.is_empty() && self.names.iter().all(|name| name.select(targets).is_empty())
    }

    /// The indices of those `targets` of one bundle that must stay.
    pub fn wanted(&self, targets: &[TargetId]) -> Vec<usize> {
        if self.keeps_all() {
            return (0..targets.len()).collect();
        }
        self.names.iter().flat_map(|name| name.select(targets)).collect()
    }

    /// Whether a loose file serves other targets alone. Its contents decide, if they can be read.
    pub fn is_for_others(&self, path: &Path, input: &Input<'_>) -> bool {
        if self.keeps_all() {
            return false;
        }
        let targets = match FileKind::of(path, input.bytes) {
            FileKind::CodeObject => Vec::from_iter(target_of_code_object(input.bytes)),
            FileKind::Bundle => targets_of_bundle_file(input.bytes).unwrap_or_default(),
            FileKind::KpackArchive if self.is_last_resort(input.bytes) => Vec::new(),
            FileKind::KpackArchive => targets_of_kpack_archive(input.bytes).unwrap_or_default(),
            FileKind::Other => names::targets_of_data_file(path),
            FileKind::Linked | FileKind::Object | FileKind::Archive | FileKind::Wheel => Vec::new(),
        };
        self.are_all_others(&targets)
    }

    /// Notes which keys a kpack archive serves. All archives of a run must be noted before one is judged.
    pub fn note_archive(&self, bytes: &[u8]) {
        let mut served_keys = self.served_keys.lock().unwrap_or_else(PoisonError::into_inner);
        for entry in offld_bundler::kpack::read_archive(bytes).unwrap_or_default() {
            if entry.target.parse().is_ok_and(|target| !self.are_all_others(&[target])) {
                served_keys.insert(entry.key);
            }
        }
    }

    /// Whether a kpack archive is for other targets, but has a key for which no archive has a named target.
    pub fn is_last_resort(&self, bytes: &[u8]) -> bool {
        if !self.are_all_others(&targets_of_kpack_archive(bytes).unwrap_or_default()) {
            return false;
        }
        let entries = offld_bundler::kpack::read_archive(bytes).unwrap_or_default();
        let served_keys = self.served_keys.lock().unwrap_or_else(PoisonError::into_inner);
        entries.iter().any(|entry| !served_keys.contains(&entry.key))
    }

    pub fn note(&self, targets: impl IntoIterator<Item = TargetId>) {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).extend(targets);
    }

    /// Notes the targets in a file, until each name has been found. A file that cannot be read has none.
    pub fn search(&self, input: &Input<'_>, store: &Store) {
        for group in device_code::find(store, input, &mut Diagnostics::default()).unwrap_or_default() {
            if self.are_all_found() {
                return;
            }
            match &group.packaging {
                Packaging::Bundle(stored) => {
                    let Ok(unpacked) = stored.unpack() else { continue };
                    let entries = unpacked.entries().unwrap_or_default();
                    self.note(entries.iter().filter_map(|entry| droppable_target(entry.id)));
                    store.release(stored.bytes);
                }
                Packaging::CodeObject(part) => self.note(target_of_code_object(part.bytes)),
                Packaging::Kpack(entries) => self.note(entries.iter().filter_map(|entry| entry.target.parse().ok())),
                _ => {}
            }
        }
    }

    pub fn are_all_found(&self) -> bool {
        let seen = self.seen();
        self.names.iter().all(|name| is_found(name, &seen))
    }

    /// Refuses each name that nothing in `place` has code for. A misspelt one would cost the user the code that was meant.
    pub fn refuse_unmatched(&self, place: &str) -> Result<()> {
        let seen = self.seen();
        let list: Vec<_> = seen.iter().map(TargetId::to_string).collect();
        let mut errors = Diagnostics::default();
        for name in &self.names {
            if !seen.is_empty() && !is_found(name, &seen) {
                errors.add_error(format!(
                    "--offload-arch: {place} has no code for {name}, and is left as it is\n>>> it has code for {}",
                    list.join(", ")
                ));
            }
        }
        errors.check()
    }

    fn seen(&self) -> Vec<TargetId> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

/// SPIR-V suits any name, a misspelt one too. So a processor that offld does not know needs code of its own.
fn is_found(name: &TargetId, seen: &[TargetId]) -> bool {
    let is_known = offld_amdgpu::TargetId::parse(&name.processor).is_some();
    name.select(seen).into_iter().any(|index| is_known || seen[index].processor == name.processor)
}

/// `None` if its processor is newer than offld.
pub(super) fn target_of_code_object(bytes: &[u8]) -> Option<TargetId> {
    offld_amdgpu::TargetId::of_elf(bytes).map(target_id::for_bundle)
}

/// `None` if it is damaged.
fn targets_of_kpack_archive(bytes: &[u8]) -> Option<Vec<TargetId>> {
    let entries = offld_bundler::kpack::read_archive(bytes).ok()?;
    let targets: BTreeSet<_> = entries.iter().map(|entry| &entry.target).collect();
    targets.into_iter().map(|target| target.parse().ok()).collect()
}

/// `None` if it is damaged, or holds anything but HIP's device code.
fn targets_of_bundle_file(bytes: &[u8]) -> Option<Vec<TargetId>> {
    let mut targets = Vec::new();
    for stored in offld_bundler::walk(bytes).ok()? {
        let unpacked = stored.unpack().ok()?;
        for entry in unpacked.entries().ok()? {
            if !entry.bytes.is_empty() {
                targets.push(droppable_target(entry.id)?);
            }
        }
    }
    Some(targets)
}
