//! `--offload-arch`: which entries of each bundle stay, and whether every named target was found.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use offld_bundler::{BundleEntry, EntryId, TargetId};
use offld_linker::Diagnostics;

/// The named targets, and what the bundles of a link had to offer.
pub(super) struct Selection {
    names: Vec<TargetId>,
    /// The targets of all bundles so far.
    seen: Mutex<BTreeSet<TargetId>>,
}

impl Selection {
    /// Without names, everything is selected.
    pub fn new(names: &[String]) -> Result<Self, Diagnostics> {
        let names = names.iter().map(|name| name.parse()).collect::<offld_bundler::Result<_>>();
        let names = names.map_err(|error| Diagnostics::error(format!("--offload-arch: {error}")))?;
        Ok(Self { names, seen: Mutex::default() })
    }

    /// The indices, ascending, of those `targets` of one bundle that stay.
    pub fn select(&self, targets: &[TargetId]) -> Result<Vec<usize>, String> {
        if self.names.is_empty() || targets.is_empty() {
            return Ok((0..targets.len()).collect());
        }
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).extend(targets.iter().cloned());
        let kept: BTreeSet<_> = self.names.iter().flat_map(|name| name.select(targets)).collect();
        if kept.is_empty() {
            return Err(format!(
                "--offload-arch={} leaves a bundle with nothing to load\n>>> it has code for {}\n\
                 >>> name one of those too, or compile it for a named target",
                list(&self.names, ","),
                list(targets, ", "),
            ));
        }
        Ok(kept.into_iter().collect())
    }

    /// The entries of one finished bundle that stay. Only HIP device code is ever dropped.
    pub fn keep<'a>(&self, entries: &[BundleEntry<'a>]) -> Result<Vec<BundleEntry<'a>>, String> {
        let entry_targets: Vec<_> = entries.iter().map(|entry| droppable_target(entry.id)).collect();
        let targets: Vec<_> = entry_targets.iter().flatten().cloned().collect();
        let selected: BTreeSet<_> = self.select(&targets)?.into_iter().map(|index| &targets[index]).collect();
        let mut kept = Vec::new();
        for (entry, target) in entries.iter().zip(&entry_targets) {
            if target.as_ref().is_none_or(|target| selected.contains(target)) {
                kept.push(*entry);
            }
        }
        Ok(kept)
    }

    /// Refuses each name that no bundle had code for.
    pub fn refuse_unmatched(&self) -> Result<(), Diagnostics> {
        let seen = Vec::from_iter(self.seen.lock().unwrap_or_else(PoisonError::into_inner).clone());
        // A link without any device code passes, since OFFLD_FLAGS reaches every link of a build.
        if seen.is_empty() {
            return Ok(());
        }
        let mut diagnostics = Diagnostics::default();
        for name in &self.names {
            if name.select(&seen).is_empty() {
                let seen = list(&seen, ", ");
                let message = format!("--offload-arch: no input has code for {name}\n>>> the inputs have {seen}");
                diagnostics.add_error(message);
            }
        }
        diagnostics.check()
    }
}

/// The target of the entry with this id, if `--offload-arch` may drop the entry.
pub(crate) fn droppable_target(id: &str) -> Option<TargetId> {
    let id = EntryId::parse(id);
    if id.is_hip() { id.target_id() } else { None }
}

/// Refuses targets between which the runtime could not choose.
pub(super) fn refuse_conflicts(targets: &[&TargetId]) -> Result<(), String> {
    for (index, first) in targets.iter().enumerate() {
        if let Some(second) = targets[index + 1..].iter().find(|other| first.conflicts_with(other)) {
            return Err(format!(
                "one bundle cannot hold code for both {first} and {second}: the runtime could not choose between them"
            ));
        }
    }
    Ok(())
}

fn list(targets: &[TargetId], separator: &str) -> String {
    targets.iter().map(TargetId::to_string).collect::<Vec<_>>().join(separator)
}
