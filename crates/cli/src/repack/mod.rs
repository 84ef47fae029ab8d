//! Makes the bundles that a link ships: drops targets, strips code objects and compresses.
//!
//! Finished bundles from `.hip_fatbin` sections and freshly linked code objects take the same path. Each bundle's
//! bytes depend on that bundle and the options alone, so bundles are processed in any order.

mod debug_directory;
pub(crate) mod runtime;
mod section;
mod selection;

use std::borrow::Cow;
use std::sync::atomic::{AtomicU16, Ordering};

use offld_bundler::{
    Compression, Entry, EntryId, HOST_ENTRY_ID, NewEntry, PAGE_ALIGNMENT, Pieces, Stored, TargetId, write_bundle,
};
use offld_linker::{Diagnostics, Payload, Resolved, Result, Store, TailSection};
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
    /// The highest header version of the compressed bundles that the link ships; 0 if there is none.
    highest_version: AtomicU16,
}

impl<'o> Repacker<'o> {
    /// Checks the options. It touches no file.
    pub fn new(options: &'o OffloadOptions) -> Result<Self> {
        let debug_directory = options.debug_directory.as_deref().map(DebugDirectory::new);
        let selection = Selection::new(&options.architectures)?;
        Ok(Self { options, cache: None, selection, debug_directory, highest_version: AtomicU16::new(0) })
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
        if self.options.compress != Some(true) {
            check_table(&plain).map_err(Diagnostics::error)?;
            return Ok(plain);
        }
        let compressed = self.compress(&plain).map_err(Diagnostics::error)?;
        self.note_version(&compressed);
        Ok(vec![compressed.into()])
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

    /// Warns if the HIP runtime among the inputs cannot be trusted with the bundles that were made.
    pub fn check_runtime(&self, resolved: &Resolved<'_>) -> Diagnostics {
        match self.highest_version.load(Ordering::Relaxed) {
            0 => Diagnostics::default(),
            version => runtime::check_linked(resolved, version),
        }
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
        let was_compressed = stored.header.is_some();
        let will_be_compressed = self.options.compress.unwrap_or(was_compressed);
        let edited = self.edit(&unpacked.entries()?, will_be_compressed).map_err(at_bundle)?;
        if will_be_compressed {
            let keeps_payload = was_compressed && self.options.compression_level.is_none();
            let bytes = match edited {
                None if keeps_payload && self.options.compress.is_none() && self.options.bundle_version.is_none() => {
                    self.note_version(stored.bytes);
                    return Ok(None);
                }
                None if keeps_payload => offld_bundler::recompress(stored, &unpacked, &self.compression())?,
                None => self.compress(&[Cow::Borrowed(&unpacked.bytes)]).map_err(at_bundle)?,
                Some(pieces) => self.compress(&pieces).map_err(at_bundle)?,
            };
            self.note_version(&bytes);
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

    /// The plain bundle of `entries` after dropping targets, stripping and respelling ids; `None` if nothing changes.
    fn edit<'a>(
        &self,
        entries: &[Entry<'a>],
        will_be_compressed: bool,
    ) -> std::result::Result<Option<Pieces<'a>>, String> {
        let kept = self.selection.keep(entries)?;
        let stripped: Vec<_> = kept.par_iter().map(|entry| self.strip(entry.id, entry.bytes)).collect();
        let mut is_changed = kept.len() != entries.len();
        let mut new_entries = Vec::new();
        for (entry, stripped) in kept.iter().zip(stripped) {
            let mut new_entry = unchanged(entry);
            if let Some(pieces) = stripped? {
                new_entry.pieces = pieces;
                is_changed = true;
            }
            if will_be_compressed {
                new_entry.id = EntryId::for_compressed_bundle(entry.id);
                is_changed |= new_entry.id != entry.id;
            }
            new_entries.push(new_entry);
        }
        if !is_changed {
            return Ok(None);
        }
        Ok(Some(write_bundle(new_entries, PAGE_ALIGNMENT)))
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
        // Release 0.1.0 stored bundles with a stray magic under the same keys.
        if let Some(bundle) = cache.get(&key)
            && !offld_bundler::has_stray_magic(&bundle)
        {
            return Ok(bundle);
        }
        let bundle = compress()?;
        cache.put(&key, &bundle);
        Ok(bundle)
    }

    /// Records that the link ships this compressed bundle.
    fn note_version(&self, bundle: &[u8]) {
        if let Ok(Stored { header: Some(header), .. }) = Stored::at(bundle, 0) {
            self.highest_version.fetch_max(header.version, Ordering::Relaxed);
        }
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
