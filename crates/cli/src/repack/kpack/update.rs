//! Puts the code objects of one output into the archives of its name, in place of those that it stored before.
//!
//! Outputs may share archives and link at once. Each takes a lock on the directory, and entries are sorted, so an
//! archive does not depend on the order of the links. Each entry records whom it is for: the format itself ties no
//! archive to a library, and the runtime would run another's code without a word.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use offld_bundler::kpack::{self, ArchiveEntry, Frame, TARGET_PLACEHOLDER};
use offld_bundler::{Compression, EntryId, total_size};
use offld_linker::{Diagnostics, Input, Result, Store};
use rustix::fs::{FlockOperation, flock};

use super::destination::Destination;
use super::files::{archives_matching, is_target};
use crate::support::elf::strip;
use crate::support::errors::{cannot, damaged};
use crate::support::output::{FileMode, OutputFile};

/// One entry of a bundle, ready for the archive of its target.
pub(crate) struct PackedCodeObject {
    pub target: String,
    pub frame: Frame<'static>,
}

impl PackedCodeObject {
    /// The target under which the runtime would look for an entry of a bundle. The error says why there is none.
    pub fn target_of(id: &str, bytes: &[u8]) -> std::result::Result<String, String> {
        let parts = EntryId::parse(id);
        if let Some(target) = parts.target_id()
            && parts.is_hip()
            && is_target(&target.to_string())
            && strip::is_code_object(bytes)
        {
            return Ok(target.to_string());
        }
        Err(format!(
            "a kpack archive holds only HIP code objects for AMD GPUs, and {id} is none\n\
             >>> name the other targets with --offload-arch, or leave out --offload-kpack-dir"
        ))
    }
}

/// All that one output has for the archives. Nothing is written before [`commit`](Self::commit).
pub(crate) struct ArchiveUpdate {
    pub destination: Destination,
    /// The code objects of each bundle, by its number in the output.
    pub bundles: Vec<Vec<PackedCodeObject>>,
}

/// Whether the archives must outlast a crash of the machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// They can be made again from the inputs.
    Cached,
    /// They are about to be the only copy.
    Synced,
}

/// An entry, and the archive that it is in or is meant for.
struct FiledEntry<'a> {
    archive: PathBuf,
    entry: ArchiveEntry<'a>,
}

/// The entries of each key, over all archives of a name. They are sorted by archive.
type EntriesByKey<'a> = BTreeMap<String, Vec<FiledEntry<'a>>>;

impl ArchiveUpdate {
    /// The bytes that the code objects take in the archives.
    pub fn size(&self) -> u64 {
        self.bundles.iter().flatten().map(|code_object| code_object.frame.bytes.len() as u64).sum()
    }

    /// Replaces the archives. If one cannot be written, all stay as they were.
    pub fn commit(&self, durability: Durability) -> Result<()> {
        let _span = tracing::info_span!("write kpack archives").entered();
        let directory = &self.destination.directory;
        fs::create_dir_all(directory).map_err(|error| cannot("create", directory, &error))?;
        let lock = File::open(directory).map_err(|error| cannot("open", directory, &error))?;
        flock(&lock, FlockOperation::LockExclusive).map_err(|error| cannot("lock", directory, &error.into()))?;

        let store = Store::default();
        let old_archives = self.open_archives(&store)?;
        let mut entries = self.entries_of_others(&old_archives)?;
        for (number, code_objects) in self.bundles.iter().enumerate() {
            self.add(number, code_objects, &mut entries)?;
        }
        let mut new_archives: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for FiledEntry { archive, entry } in entries.into_values().flatten() {
            new_archives.entry(archive).or_default().push(entry);
        }

        let mut written = Vec::new();
        for (path, entries) in &mut new_archives {
            let old = old_archives.get(path).copied();
            written.extend(self.write(path, entries, old)?);
        }
        let sync = |file: &File| match durability {
            Durability::Cached => Ok(()),
            Durability::Synced => file.sync_all().map_err(|error| cannot("write in", directory, &error)),
        };
        for file in &written {
            sync(file.file())?;
        }
        for file in written {
            file.commit()?;
        }
        // The runtime would prefer an archive from an earlier link, if that is for a more specific target.
        for path in old_archives.keys() {
            if !new_archives.contains_key(path) {
                fs::remove_file(path).map_err(|error| cannot("remove", path, &error))?;
            }
        }
        sync(&lock)
    }

    /// The entries that the archives on disk have for this output.
    pub fn read_back<'s>(&self, store: &'s Store) -> Result<Vec<ArchiveEntry<'s>>> {
        let mut ours = Vec::new();
        for (path, bytes) in self.open_archives(store)? {
            let entries = kpack::read_archive(bytes).map_err(|error| damaged(&Input::new(&path, bytes), error))?;
            ours.extend(entries.into_iter().filter(|entry| entry.outputs.contains(&self.destination.output)));
            store.release(bytes);
        }
        Ok(ours)
    }

    fn open_archives<'s>(&self, store: &'s Store) -> Result<BTreeMap<PathBuf, &'s [u8]>> {
        let directory = &self.destination.directory;
        let pattern = self.destination.archive_name(TARGET_PLACEHOLDER);
        let mut archives = BTreeMap::new();
        for path in archives_matching(directory, &pattern).map_err(|error| cannot("list", directory, &error))? {
            let input = store.open(&path).map_err(|error| cannot("open", &path, &error))?;
            archives.insert(path, input.bytes);
        }
        Ok(archives)
    }

    /// What the archives hold, less what is only for this output.
    fn entries_of_others<'a>(&self, archives: &BTreeMap<PathBuf, &'a [u8]>) -> Result<EntriesByKey<'a>> {
        let mut entries = EntriesByKey::new();
        for (path, bytes) in archives {
            let remedy = ">>> remove it, and link again all that shares it";
            let found = kpack::read_archive(bytes)
                .map_err(|error| damaged(&Input::new(path, bytes), format_args!("{error}\n{remedy}")))?;
            for mut entry in found {
                let was_ours = entry.outputs.remove(&self.destination.output);
                if !was_ours || !entry.outputs.is_empty() {
                    entries.entry(entry.key.clone()).or_default().push(FiledEntry { archive: path.clone(), entry });
                }
            }
        }
        Ok(entries)
    }

    /// Adds the entries of one bundle. Two outputs can have one key only if they have the same code under it.
    fn add<'a>(&self, number: usize, code_objects: &'a [PackedCodeObject], all: &mut EntriesByKey<'a>) -> Result<()> {
        let destination = &self.destination;
        let key = destination.marker.key(destination.index(number));
        let mut ours = Vec::new();
        for PackedCodeObject { target, frame } in code_objects {
            let outputs = BTreeSet::from([destination.output.clone()]);
            let entry = ArchiveEntry { key: key.clone(), target: target.clone(), frame: frame.borrowed(), outputs };
            ours.push(FiledEntry { archive: destination.directory.join(destination.archive_name(target)), entry });
        }
        ours.sort_by(|one, other| one.archive.cmp(&other.archive));
        let Some(theirs) = all.get_mut(&key) else {
            all.insert(key, ours);
            return Ok(());
        };
        let is_same = |(one, other): (&FiledEntry<'_>, &FiledEntry<'_>)| {
            one.archive == other.archive && one.entry.frame == other.entry.frame
        };
        if ours.len() != theirs.len() || !ours.iter().zip(theirs.iter()).all(is_same) {
            return Err(self.clash(&theirs[0]));
        }
        for filed in theirs {
            filed.entry.outputs.insert(destination.output.clone());
        }
        Ok(())
    }

    fn clash(&self, FiledEntry { archive, entry }: &FiledEntry<'_>) -> Diagnostics {
        let directory = &self.destination.directory;
        let other = match entry.outputs.first() {
            Some(output) => directory.join(output).display().to_string(),
            None => "a file that another tool made".to_owned(),
        };
        Diagnostics::error(format!(
            "{} has other code under the key {}, for {other}\n\
             >>> give one of the two another --offload-kpack-name, or remove the archives if that file is gone",
            archive.display(),
            entry.key,
        ))
    }

    /// The new archive, still without a name; `None` if it would be the same as the `old` one.
    fn write(&self, path: &Path, entries: &mut [ArchiveEntry<'_>], old: Option<&[u8]>) -> Result<Option<OutputFile>> {
        let failure = |cause: &dyn Display| Diagnostics::error(format!("cannot write {}: {cause}", path.display()));
        compress_all_if_any(entries).map_err(|error| failure(&error))?;
        let name = &self.destination.marker.kernel_name;
        let pieces = kpack::write_archive(name, entries).map_err(|error| failure(&error))?;
        if old.is_some_and(|old| is_made_of(old, &pieces)) {
            return Ok(None);
        }
        let write = || -> io::Result<OutputFile> {
            let output = OutputFile::open(path, FileMode::Data)?;
            for piece in &pieces {
                output.file().write_all(piece)?;
            }
            Ok(output)
        };
        write().map(Some).map_err(|error| cannot("write", path, &error))
    }
}

/// An archive has one scheme for all its entries.
fn compress_all_if_any(entries: &mut [ArchiveEntry<'_>]) -> offld_bundler::Result<()> {
    if !entries.iter().any(|entry| entry.frame.is_compressed) {
        return Ok(());
    }
    for ArchiveEntry { frame, .. } in entries {
        if !frame.is_compressed {
            *frame = Frame::compress(&[Cow::Borrowed(&frame.bytes)], Compression::default().level)?;
        }
    }
    Ok(())
}

fn is_made_of(mut bytes: &[u8], pieces: &[Cow<'_, [u8]>]) -> bool {
    bytes.len() as u64 == total_size(pieces) && pieces.iter().all(|piece| bytes.split_off(..piece.len()) == Some(piece))
}
