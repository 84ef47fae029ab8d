//! Makes the bundles that a link ships: drops targets, strips code objects and compresses.
//!
//! Finished bundles from `.hip_fatbin` sections and freshly linked code objects take the same path. Each bundle's
//! bytes depend on that bundle and the options alone, so bundles are processed in any order.

mod debug_directory;
mod section;
mod selection;

use std::borrow::Cow;

use offld_bundler::{
    Compression, Entry, EntryId, HOST_ENTRY_ID, NewEntry, PAGE_ALIGNMENT, Pieces, Stored, TargetId, write_bundle,
};
use offld_linker::{Diagnostics, Payload, Result, Store, TailSection};
use rayon::prelude::*;

use self::debug_directory::DebugDirectory;
use self::section::{Contents, Replacement};
pub(crate) use self::section::{Obstacle, find_bundles};
use self::selection::Selection;
use crate::budget::{DEFAULT_BUDGET, map_within_budget};
use crate::cache::{Cache, Key};
use crate::command::OffloadOptions;
use crate::elf::strip;
use crate::errors::{locate, offset_in};
use crate::progress::Task;

/// The runtime reads the table of a plain bundle from this many bytes.
const MAX_TABLE_SIZE: usize = 4096;

/// Whether the options can change a finished bundle. If not, bundles need not even be read.
pub(crate) fn is_needed(options: &OffloadOptions) -> bool {
    options.compress.is_some()
        || options.compression_level.is_some()
        || options.bundle_version.is_some()
        || !options.architectures.is_empty()
        || options.strip_debug
        || options.debug_directory.is_some()
}

/// The bundle work of one link. Share it among threads, and [`finish`](Self::finish) it once.
pub(crate) struct Repacker<'o> {
    options: &'o OffloadOptions,
    cache: Option<&'o Cache>,
    selection: Selection,
    debug_directory: Option<DebugDirectory<'o>>,
}

impl<'o> Repacker<'o> {
    /// Checks the options. It touches no file.
    pub fn new(options: &'o OffloadOptions) -> Result<Self> {
        let debug_directory = options.debug_directory.as_deref().map(DebugDirectory::new);
        Ok(Self { options, cache: None, selection: Selection::new(&options.architectures)?, debug_directory })
    }

    /// Reuses compressed bundles from `cache`, and stores new ones there.
    pub fn with_cache(self, cache: Option<&'o Cache>) -> Self {
        Self { cache, ..self }
    }

    /// The indices of the `targets` that `--offload-arch` keeps, for a bundle that is still to be linked.
    pub fn select(&self, targets: &[TargetId]) -> Result<Vec<usize>> {
        self.selection.select(targets).map_err(Diagnostics::error)
    }

    /// Makes one bundle of code objects, in the order given. It belongs at a multiple of 4096.
    pub fn bundle<'a>(&self, code_objects: &[(TargetId, &'a [u8])]) -> Result<Pieces<'a>> {
        selection::refuse_conflicts(code_objects.iter().map(|(target, _)| target)).map_err(Diagnostics::error)?;
        let mut entries = vec![NewEntry { id: HOST_ENTRY_ID.to_owned(), pieces: Vec::new() }];
        for (target, bytes) in code_objects {
            let id = EntryId::for_code_object(target);
            let stripped = self.strip(&id, bytes).map_err(Diagnostics::error)?;
            entries.push(NewEntry { id, pieces: stripped.unwrap_or_else(|| vec![Cow::Borrowed(*bytes)]) });
        }
        let plain = write_bundle(entries, PAGE_ALIGNMENT);
        if self.options.compress == Some(true) {
            self.compress(&plain).map(|bytes| vec![bytes.into()])
        } else {
            check_table(&plain).map(|()| plain)
        }
        .map_err(Diagnostics::error)
    }

    /// Repacks the finished bundles of `sections`. Gives a payload for each section that changes, and warnings.
    pub fn repack<'a>(&self, sections: &[TailSection<'a>], store: &Store) -> Result<(Vec<Payload<'a>>, Diagnostics)> {
        let _span = tracing::info_span!("repack bundles").entered();
        let mut diagnostics = Diagnostics::default();
        let understood = section::read_all(sections, store, &mut diagnostics);
        diagnostics.check()?;

        let bundles: Vec<_> =
            understood.iter().flat_map(|it| it.bundles.iter().map(move |stored| (it.section, stored))).collect();
        let task = Task::new("repacking bundles", bundles.iter().map(|(_, stored)| stored.unpacked_size()).sum());
        let budget = self.options.memory.map_or(DEFAULT_BUDGET, |memory| memory.min(DEFAULT_BUDGET));
        // A bundle is in memory twice: as it was read, and joined for the compressor.
        let cost = |(_, stored): &(_, &Stored<'_>)| 2 * stored.unpacked_size();
        let results = map_within_budget(&bundles, budget, cost, |(section, stored)| {
            let result = self.repack_bundle(stored).map_err(|error| locate(&section.input, section.bytes, error));
            store.release(stored.bytes);
            task.advance(stored.unpacked_size());
            result
        });

        let mut replacements = Vec::new();
        for result in results {
            result.map(|replacement| replacements.push(replacement)).unwrap_or_else(|error| diagnostics.append(error));
        }
        diagnostics.check()?;
        let mut replacements = replacements.into_iter();
        let payload = |contents: &Contents<'_, 'a>| {
            contents.payload(replacements.by_ref().take(contents.bundles.len()).collect())
        };
        Ok((understood.iter().filter_map(payload).collect(), diagnostics))
    }

    /// Refuses a named target that no bundle had, and writes the index of the debug directory.
    pub fn finish(self) -> Result<()> {
        self.selection.refuse_unmatched()?;
        self.debug_directory.map_or(Ok(()), DebugDirectory::write_index)
    }

    /// What takes the place of one finished bundle; `None` if it stays as it is.
    fn repack_bundle<'a>(&self, stored: &Stored<'a>) -> offld_bundler::Result<Option<Replacement<'a>>> {
        let _span = tracing::info_span!("repack a bundle").entered();
        let unpacked = stored.unpack()?;
        let at_bundle = |cause| offld_bundler::Error::Malformed { offset: stored.offset as u64, cause };
        let edited = self.edit(&unpacked.entries()?).map_err(at_bundle)?;
        let was_compressed = stored.header.is_some();
        if self.options.compress.unwrap_or(was_compressed) {
            let keeps_payload = was_compressed && self.options.compression_level.is_none();
            let bytes = match edited {
                None if keeps_payload && self.options.compress.is_none() && self.options.bundle_version.is_none() => {
                    return Ok(None);
                }
                None if keeps_payload => offld_bundler::recompress(stored, &unpacked, &self.compression())?,
                None => self.compress(&[Cow::Borrowed(&unpacked.bytes)]).map_err(at_bundle)?,
                Some(pieces) => self.compress(&pieces).map_err(at_bundle)?,
            };
            return Ok(Some(Replacement { pieces: vec![bytes.into()], is_compressed: true }));
        }
        if !was_compressed && edited.is_none() {
            return Ok(None);
        }
        let pieces = match edited {
            Some(pieces) => pieces,
            None => write_bundle(unpacked.entries()?.iter().map(unchanged).collect(), PAGE_ALIGNMENT),
        };
        check_table(&pieces).map_err(at_bundle)?;
        let pieces = pieces.into_iter().map(|piece| outliving_unpacked(piece, stored.bytes)).collect();
        Ok(Some(Replacement { pieces, is_compressed: false }))
    }

    /// The plain bundle of `entries` after dropping targets and stripping; `None` if neither changes anything.
    fn edit<'a>(&self, entries: &[Entry<'a>]) -> std::result::Result<Option<Pieces<'a>>, String> {
        let kept = self.selection.keep(entries)?;
        let stripped: Vec<_> = kept.par_iter().map(|entry| self.strip(entry.id, entry.bytes)).collect();
        let stripped = stripped.into_iter().collect::<std::result::Result<Vec<_>, _>>()?;
        if kept.len() == entries.len() && stripped.iter().all(Option::is_none) {
            return Ok(None);
        }
        let entries = kept.iter().zip(stripped).map(|(entry, pieces)| {
            pieces.map_or_else(|| unchanged(entry), |pieces| NewEntry { id: entry.id.to_owned(), pieces })
        });
        Ok(Some(write_bundle(entries.collect(), PAGE_ALIGNMENT)))
    }

    /// The payload of an entry without debug information, if that is wanted and it has any.
    fn strip<'a>(&self, id: &str, bytes: &'a [u8]) -> std::result::Result<Option<Pieces<'a>>, String> {
        if !(self.options.strip_debug || self.debug_directory.is_some()) || !strip::is_code_object(bytes) {
            return Ok(None);
        }
        let stripped =
            strip::strip_debug(bytes).map_err(|cause| format!("cannot strip the code object {id}: {cause}"))?;
        if let Some(directory) = &self.debug_directory {
            directory.add(EntryId::parse(id).target, bytes, stripped.as_deref().unwrap_or(&[bytes.into()]))?;
        }
        Ok(stripped)
    }

    fn compression(&self) -> Compression {
        let default = Compression::default();
        let level = self.options.compression_level.unwrap_or(default.level);
        Compression { level, version: self.options.bundle_version, ..default }
    }

    fn compress(&self, plain: &[Cow<'_, [u8]>]) -> std::result::Result<Vec<u8>, String> {
        let settings = self.compression();
        let compress = || offld_bundler::compress(plain, &settings).map_err(|error| error.to_string());
        let Some(cache) = self.cache else { return compress() };
        let recipe = format!("{settings:?} zstd {}", offld_bundler::zstd_version());
        let key = Key::new("compressed bundle", plain.iter().map(|piece| &**piece).chain([recipe.as_bytes()]));
        cache.get(&key).map_or_else(|| compress().inspect(|bytes| cache.put(&key, bytes)), Ok)
    }
}

fn unchanged<'a>(entry: &Entry<'a>) -> NewEntry<'a> {
    NewEntry::new(entry.id, entry.bytes)
}

fn check_table(plain: &Pieces<'_>) -> std::result::Result<(), String> {
    if plain[0].len() > MAX_TABLE_SIZE {
        return Err("too many targets for the runtime to read from a plain bundle; use --offload-compress".to_owned());
    }
    Ok(())
}

/// A piece that lies in `stored` stays a slice of it, so that the kernel can copy it. Any other is copied now.
fn outliving_unpacked<'a>(piece: Cow<'_, [u8]>, stored: &'a [u8]) -> Cow<'a, [u8]> {
    let slice = offset_in(stored, &piece).map(|start| &stored[start..start + piece.len()]);
    slice.map_or_else(|| piece.into_owned().into(), Cow::Borrowed)
}
