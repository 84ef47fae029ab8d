//! `--offload-arch`: which entries of each bundle stay, and whether every named target was found.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use offld_bundler::{Entry, EntryId, TargetId};
use offld_linker::Diagnostics;

/// The named targets, and what the bundles of a link had to offer.
pub(super) struct Selection {
    names: Vec<TargetId>,
    seen: Mutex<BTreeSet<TargetId>>,
}

impl Selection {
    /// No names select everything.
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
    pub fn keep<'a>(&self, entries: &[Entry<'a>]) -> Result<Vec<Entry<'a>>, String> {
        let target_of = |entry: &Entry<'_>| Some(EntryId::parse(entry.id)).filter(EntryId::is_hip)?.target_id();
        let (indices, targets): (Vec<_>, Vec<_>) =
            entries.iter().enumerate().filter_map(|(index, entry)| Some((index, target_of(entry)?))).unzip();
        let kept = self.select(&targets)?;
        let stays = |index| indices.binary_search(&index).ok().is_none_or(|at| kept.binary_search(&at).is_ok());
        Ok(entries.iter().enumerate().filter(|&(index, _)| stays(index)).map(|(_, entry)| *entry).collect())
    }

    /// A link without any device code passes, since `OFFLD_FLAGS` reaches every link of a build.
    pub fn refuse_unmatched(self) -> Result<(), Diagnostics> {
        let seen = Vec::from_iter(self.seen.into_inner().unwrap_or_else(PoisonError::into_inner));
        let mut diagnostics = Diagnostics::default();
        for name in self.names.iter().filter(|name| !seen.is_empty() && name.select(&seen).is_empty()) {
            let seen = list(&seen, ", ");
            diagnostics.add_error(format!("--offload-arch: no input has code for {name}\n>>> the inputs have {seen}"));
        }
        diagnostics.check()
    }
}

/// Refuses targets between which the runtime could not choose.
pub(super) fn refuse_conflicts<'t>(mut targets: impl Iterator<Item = &'t TargetId> + Clone) -> Result<(), String> {
    while let Some(first) = targets.next() {
        if let Some(second) = targets.clone().find(|other| first.conflicts_with(other)) {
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
