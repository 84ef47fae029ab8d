//! `--offload-kpack-dir`: moves the code objects of one library or program to archives.
//!
//! The archives are written and read back before the file is replaced. A run that stops between the two leaves the old
//! file, which needs none of them.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use offld_bundler::kpack::ArchiveEntry;
use offld_bundler::{StoredBundle, total_size};
use offld_linker::{Diagnostics, Input, Result, Store};

use super::linked::{self, WithMarker};
use super::session::{FileSession, MEMORY_BUDGET, Session};
use super::tree::Tree;
use super::{file, verify};
use crate::options::KpackOptions;
use crate::repack::kpack::{ArchiveUpdate, Destination, Durability};
use crate::repack::{LooseBundle, droppable_target};
use crate::support::budget::map_within_budget;
use crate::support::errors::{cannot, damaged, into_cause};

/// A file whose kpack form is known.
pub(super) struct Conversion<'a> {
    old: Input<'a>,
    new: WithMarker<'a>,
    archives: ArchiveUpdate,
}

/// Refuses to copy a tree that has archives of the name: the copies could take the place of the new ones.
pub(super) fn check_copy(tree: &Tree, options: &KpackOptions) -> Result<()> {
    let Some(name) = &options.name else { return Ok(()) };
    for file in &tree.files {
        let path = &file.path().shown;
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        if file_name.starts_with(&format!("{name}_gfx")) && file_name.ends_with(".kpack") {
            return Err(Diagnostics::error(format!(
                "{} is an archive of that name already\n>>> give another --offload-kpack-name, or use --in-place",
                path.display()
            )));
        }
    }
    Ok(())
}

impl<'a> Conversion<'a> {
    /// `paths` are the names that the new file will have. `None` if it has no fat binary.
    pub fn plan(old: &Input<'a>, paths: &[PathBuf], session: &FileSession<'a>) -> Result<Option<Self>> {
        let options = &session.run.options.kpack;
        let Some(destination) = Destination::new(options, &paths[0])? else { return Ok(None) };
        let Some(new) = linked::with_marker(old, &destination, session)? else { return Ok(None) };
        if options.search_paths.is_empty() && paths.iter().any(|path| path.parent() != paths[0].parent()) {
            let remedy = "give --offload-kpack-search-path for each";
            return Err(damaged(old, format!("it has hard links in several folders\n>>> {remedy}")));
        }
        let loose = |&stored| LooseBundle { input: old.clone(), fat_binary: new.old_fat_binary, stored };
        let bundles: Vec<_> = new.bundles.iter().map(loose).collect();
        let bundles = session.repacker.pack_for_archives(&bundles, session.store, session.run.observer)?;
        Ok(Some(Self { old: old.clone(), new, archives: ArchiveUpdate { destination, bundles } }))
    }

    /// Of the new file and its part of the archives.
    pub fn size(&self) -> u64 {
        total_size(&self.new.contents) + self.archives.size()
    }

    /// Writes the archives, and the new form to an empty `file`. Then it compares what those hold with the old file.
    pub fn write_and_verify(mut self, file: &File, store: &'a Store, session: &Session<'_>) -> Result<()> {
        let path: &Path = &self.old.name.path;
        let contents = std::mem::take(&mut self.new.contents);
        file::write(contents, file, store).map_err(|error| cannot("write the new", path, &error))?;
        self.archives.commit(Durability::Synced)?;
        self.archives.bundles.clear();
        let new = file::read_back(file, path, store).map_err(|error| cannot("read the new", path, &error))?;
        self.compare(&new, store, session).map_err(|errors| {
            let cause = into_cause(errors);
            damaged(&self.old, format!("the new file does not read back right, so it is not used: {cause}"))
        })
    }

    fn compare(&self, new: &Input<'_>, store: &Store, session: &Session<'_>) -> Result<()> {
        let keys = linked::wrapped_keys(new)?;
        if keys.len() != self.new.wrapped.len() {
            return Err(Diagnostics::error("it has other wrappers"));
        }
        let mut by_key: HashMap<String, Vec<ArchiveEntry<'_>>> = HashMap::new();
        for entry in self.archives.read_back(store)? {
            by_key.entry(entry.key.clone()).or_default().push(entry);
        }
        let mut pairs: Vec<_> = self.new.wrapped.iter().zip(&keys).collect();
        pairs.sort();
        pairs.dedup();
        let cost = |&(&number, _): &(&usize, _)| 2 * self.new.bundles[number].unpacked_size();
        let results = map_within_budget(&pairs, MEMORY_BUDGET, cost, |&(&number, key)| {
            let old = &self.new.bundles[number];
            let result = compare_bundle(old, by_key.get(key).map_or(&[], Vec::as_slice), store, session);
            store.release(old.bytes);
            result.map_err(|cause| Diagnostics::error(format!("{key}: {cause}")))
        });
        store.check_whole()?;
        results.into_iter().collect()
    }
}

/// Fails unless `new` has each code object of `old` that must stay.
fn compare_bundle(
    old: &StoredBundle<'_>,
    new: &[ArchiveEntry<'_>],
    store: &Store,
    session: &Session<'_>,
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let unpacked = old.unpack()?;
    let mut targets = Vec::new();
    let mut code_objects = Vec::new();
    for entry in unpacked.entries()? {
        if let Some(target) = droppable_target(entry.id)
            && !entry.bytes.is_empty()
        {
            targets.push(target);
            code_objects.push(entry.bytes);
        }
    }
    for index in session.targets.wanted(&targets) {
        let target = targets[index].to_string();
        let entry = new.iter().find(|entry| entry.target == target).ok_or_else(|| format!("{target} is missing"))?;
        if !verify::is_same_code(code_objects[index], &entry.frame.unpack()?, session) {
            return Err(format!("{target} has changed").into());
        }
        store.release(&entry.frame.bytes);
    }
    Ok(())
}
