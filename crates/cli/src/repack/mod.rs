//! Makes the bundles that a link ships: drops targets, strips code objects and compresses.
//!
//! Finished bundles from `.hip_fatbin` sections and freshly linked code objects take the same path. Each bundle's
//! bytes depend on that bundle and the options alone, so bundles are processed in any order.

mod code_object;
mod debug_directory;
pub(crate) mod device_code;
mod fat_binary;
pub(crate) mod kpack;
mod overlay;
pub(crate) mod runtime;
mod selection;

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU16, Ordering};

use offld_bundler::fat_binary::{RejoinedFatBinary, Replacement, rejoin};
use offld_bundler::kpack::Frame;
use offld_bundler::{
    BundleEntry, Compression, EntryId, HOST_ENTRY_ID, NewBundleEntry, PAGE_ALIGNMENT, Pieces, StoredBundle, TargetId,
    UnpackedBundle, total_size, write_bundle,
};
use offld_linker::{Diagnostics, Input, Result, Store};
use rayon::prelude::*;

use self::debug_directory::DebugDirectory;
pub(crate) use self::fat_binary::FatBinary;
use self::kpack::PackedCodeObject;
use self::selection::Selection;
pub(crate) use self::selection::droppable_target;
use crate::options::OffloadOptions;
use crate::support::budget::{DEFAULT_BUDGET, map_within_budget};
use crate::support::cache::{Cache, Key};
use crate::support::errors::{locate, offset_in};
use crate::support::observer::Observer;

/// The runtime reads the table of a plain bundle from this many bytes.
const MAX_TABLE_SIZE: usize = 4096;

/// A result whose error is only the cause. The caller knows the file and the bundle to name with it.
type Checked<T> = std::result::Result<T, String>;

/// A bundle that an input object brings along.
struct FinishedBundle<'s, 'a> {
    fat_binary: &'s FatBinary<'s, 'a>,
    stored: &'s StoredBundle<'a>,
}

/// A bundle that leaves its file for kpack archives.
pub(crate) struct LooseBundle<'a> {
    /// The file and the section that hold it, for messages.
    pub input: Input<'a>,
    pub fat_binary: &'a [u8],
    pub stored: StoredBundle<'a>,
}

/// Whether the options can change a finished bundle. If not, bundles need not even be read.
pub(crate) fn is_needed(options: &OffloadOptions) -> bool {
    options.compress.is_some()
        || options.compression_level.is_some()
        || options.bundle_version.is_some()
        || !options.architectures.is_empty()
        || options.strip_debug
        || options.build_id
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
        let targets: Vec<_> = code_objects.iter().map(|(target, _)| target).collect();
        selection::refuse_conflicts(&targets).map_err(Diagnostics::error)?;
        let mut entries = vec![NewBundleEntry { id: HOST_ENTRY_ID.to_owned(), pieces: Vec::new() }];
        for (target, bytes) in code_objects {
            let id = EntryId::for_code_object(target);
            let stripped = self.finish_entry(&id, bytes).map_err(Diagnostics::error)?;
            let pieces = stripped.unwrap_or_else(|| vec![Cow::Borrowed(*bytes)]);
            entries.push(NewBundleEntry { id, pieces });
        }
        let plain = write_bundle(entries, PAGE_ALIGNMENT);
        let size_before = code_objects.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        if self.options.compress != Some(true) {
            check_table(&plain).map_err(Diagnostics::error)?;
            note_bundle(size_before, total_size(&plain));
            return Ok(plain);
        }
        let compressed = self.compress(&plain, None).map_err(Diagnostics::error)?;
        self.note_version(&compressed);
        note_bundle(size_before, compressed.len() as u64);
        Ok(vec![compressed.into()])
    }

    /// An OpenMP image as it is shipped. It stands alone, in no bundle.
    pub fn finish_image<'a>(&self, target: &TargetId, bytes: &'a [u8]) -> Result<Pieces<'a>> {
        let changed = self.finish_entry(&EntryId::for_code_object(target), bytes).map_err(Diagnostics::error)?;
        Ok(changed.unwrap_or_else(|| vec![Cow::Borrowed(bytes)]))
    }

    /// Like [`bundle`](Self::bundle), for kpack archives.
    pub fn pack_new_for_archives(&self, code_objects: &[(TargetId, &[u8])]) -> Result<Vec<PackedCodeObject>> {
        let targets: Vec<_> = code_objects.iter().map(|(target, _)| target).collect();
        selection::refuse_conflicts(&targets).map_err(Diagnostics::error)?;
        let ids: Vec<_> = targets.into_iter().map(EntryId::for_code_object).collect();
        let bytes = code_objects.iter().map(|(_, bytes)| *bytes);
        let entries: Vec<_> = ids.iter().zip(bytes).map(|(id, bytes)| BundleEntry { id, offset: 0, bytes }).collect();
        let size_before = entries.iter().map(|entry| entry.bytes.len() as u64).sum();
        self.pack_entries(&entries, size_before).map_err(Diagnostics::error)
    }

    /// Like [`repack`](Self::repack), for kpack archives. Gives the code objects of each bundle.
    pub fn pack_for_archives(
        &self,
        bundles: &[LooseBundle<'_>],
        store: &Store,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<PackedCodeObject>>> {
        let _span = tracing::info_span!("repack bundles").entered();
        let cost = |bundle: &LooseBundle<'_>| bundle.stored.unpacked_size();
        let progress = observer.start("packing code objects", bundles.iter().map(cost).sum());
        let pack = |stored: &StoredBundle<'_>| {
            let unpacked = stored.unpack()?;
            let kept = self.keep(&unpacked.entries()?).map_err(|cause| error_in(stored, cause))?;
            self.pack_entries(&kept, stored.bytes.len() as u64).map_err(|cause| error_in(stored, cause))
        };
        let results = map_within_budget(bundles, self.budget(), cost, |LooseBundle { input, fat_binary, stored }| {
            let result = pack(stored);
            store.release(stored.bytes);
            progress.advance(stored.unpacked_size());
            result.map_err(|error| locate(input, fat_binary, error))
        });
        results.into_iter().collect()
    }

    /// The new contents of each fat binary; `None` for one that stays as it is.
    pub fn repack<'a>(
        &self,
        fat_binaries: &[FatBinary<'_, 'a>],
        store: &Store,
        observer: &dyn Observer,
        diagnostics: &mut Diagnostics,
    ) -> Result<Vec<Option<RejoinedFatBinary<'a>>>> {
        self.repack_and_set_aside(fat_binaries, store, observer, diagnostics, &|_| {})
    }

    /// Like [`repack`](Self::repack). Each new bundle goes through `set_aside` as it is made, which may move it to disk.
    pub fn repack_and_set_aside<'a>(
        &self,
        fat_binaries: &[FatBinary<'_, 'a>],
        store: &Store,
        observer: &dyn Observer,
        diagnostics: &mut Diagnostics,
        set_aside: &(dyn Fn(&mut Pieces<'a>) + Sync),
    ) -> Result<Vec<Option<RejoinedFatBinary<'a>>>> {
        let _span = tracing::info_span!("repack bundles").entered();
        let split = fat_binary::split_all(fat_binaries, store, diagnostics);
        diagnostics.check()?;

        let mut bundles = Vec::new();
        for (fat_binary, its_bundles) in fat_binaries.iter().zip(&split) {
            bundles.extend(its_bundles.iter().map(|stored| FinishedBundle { fat_binary, stored }));
        }
        let mut replacements = Vec::new();
        for result in self.repack_in_parallel(&bundles, store, observer, set_aside) {
            match result {
                Ok(replacement) => replacements.push(replacement),
                Err(error) => diagnostics.append(error),
            }
        }
        diagnostics.check()?;

        let mut replacements = replacements.into_iter();
        let mut rejoined = Vec::new();
        for (fat_binary, its_bundles) in fat_binaries.iter().zip(&split) {
            let its_replacements = replacements.by_ref().take(its_bundles.len()).collect();
            rejoined.push(rejoin(fat_binary.bytes, its_bundles, its_replacements));
        }
        Ok(rejoined)
    }

    /// Warns if a HIP runtime among some shared `libraries` cannot be trusted with the bundles that were made.
    pub fn check_runtime(&self, libraries: impl FnOnce() -> Vec<PathBuf>) -> Diagnostics {
        match self.highest_version.load(Ordering::Relaxed) {
            0 => Diagnostics::default(),
            version => runtime::check_linked(&libraries(), version),
        }
    }

    /// Refuses a named target that no bundle had, and writes the index of the debug directory.
    pub fn finish(self) -> Result<()> {
        self.selection.refuse_unmatched()?;
        self.write_side_files()
    }

    /// Like [`finish`](Self::finish), for one of many files, which need not have code for every named target.
    pub fn write_side_files(self) -> Result<()> {
        if let Some(directory) = self.debug_directory {
            directory.write_index()?;
        }
        Ok(())
    }

    /// One result of [`repack_bundle`](Self::repack_bundle) for each of `bundles`, within the bound on memory.
    fn repack_in_parallel<'a>(
        &self,
        bundles: &[FinishedBundle<'_, 'a>],
        store: &Store,
        observer: &dyn Observer,
        set_aside: &(dyn Fn(&mut Pieces<'a>) + Sync),
    ) -> Vec<Result<Option<Replacement<'a>>>> {
        let total = bundles.iter().map(|bundle| bundle.stored.unpacked_size()).sum();
        let progress = observer.start("repacking bundles", total);
        // A bundle may be in memory twice: as it was read, and joined for the compressor.
        let cost = |bundle: &FinishedBundle<'_, 'a>| 2 * bundle.stored.unpacked_size();
        map_within_budget(bundles, self.budget(), cost, |FinishedBundle { fat_binary, stored }| {
            let result = self.repack_bundle(fat_binary.input, stored);
            let size_before = stored.bytes.len() as u64;
            if let Ok(replacement) = &result {
                note_bundle(size_before, replacement.as_ref().map_or(size_before, |new| total_size(&new.pieces)));
            }
            store.release(stored.bytes);
            progress.advance(stored.unpacked_size());
            let mut replacement = result.map_err(|error| locate(fat_binary.input, fat_binary.bytes, error))?;
            if let Some(new) = &mut replacement {
                set_aside(&mut new.pieces);
            }
            Ok(replacement)
        })
    }

    /// What takes the place of one finished bundle; `None` if it stays as it is.
    fn repack_bundle<'a>(
        &self,
        input: &Input<'_>,
        stored: &StoredBundle<'a>,
    ) -> offld_bundler::Result<Option<Replacement<'a>>> {
        let _span = tracing::info_span!("repack a bundle").entered();
        let unpacked = stored.unpack()?;
        let was_compressed = stored.header.is_some();
        if !self.options.compress.unwrap_or(was_compressed) {
            let pieces = self.repack_as_plain(stored, &unpacked)?;
            return Ok(pieces.map(|pieces| Replacement { pieces, is_compressed: false }));
        }
        let bytes = self.repack_as_compressed(input, stored, &unpacked)?;
        self.note_version(bytes.as_deref().unwrap_or(stored.bytes));
        Ok(bytes.map(|bytes| Replacement { pieces: vec![bytes.into()], is_compressed: true }))
    }

    fn repack_as_plain<'a>(
        &self,
        stored: &StoredBundle<'a>,
        unpacked: &UnpackedBundle<'a>,
    ) -> offld_bundler::Result<Option<Pieces<'a>>> {
        let entries = unpacked.entries()?;
        let pieces = match self.edit(&entries, false).map_err(|cause| error_in(stored, cause))? {
            Some(pieces) => pieces,
            None if stored.header.is_some() => write_bundle(entries.iter().map(unchanged).collect(), PAGE_ALIGNMENT),
            None => return Ok(None),
        };
        check_table(&pieces).map_err(|cause| error_in(stored, cause))?;
        Ok(Some(pieces.into_iter().map(|piece| borrow_or_copy(piece, stored.bytes)).collect()))
    }

    fn repack_as_compressed(
        &self,
        input: &Input<'_>,
        stored: &StoredBundle<'_>,
        unpacked: &UnpackedBundle<'_>,
    ) -> offld_bundler::Result<Option<Vec<u8>>> {
        let edited = self.edit(&unpacked.entries()?, true).map_err(|cause| error_in(stored, cause))?;
        let keeps_payload = edited.is_none() && stored.header.is_some() && self.options.compression_level.is_none();
        if keeps_payload {
            let keeps_header = self.options.compress.is_none() && self.options.bundle_version.is_none();
            if keeps_header {
                return Ok(None);
            }
            return offld_bundler::recompress(stored, unpacked, &self.compression()).map(Some);
        }
        let plain = edited.unwrap_or_else(|| vec![Cow::Borrowed(&unpacked.bytes)]);
        let compressed = self.compress(&plain, Some((input, stored.bytes))).map_err(|cause| error_in(stored, cause))?;
        Ok(Some(compressed))
    }

    /// The plain bundle of `entries` after dropping targets, stripping and respelling ids; `None` if nothing changes.
    fn edit<'a>(&self, entries: &[BundleEntry<'a>], will_be_compressed: bool) -> Checked<Option<Pieces<'a>>> {
        let kept = self.keep(entries)?;
        let stripped: Vec<_> = kept.par_iter().map(|entry| self.finish_entry(entry.id, entry.bytes)).collect();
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

    /// The payload of an entry, if the options change it.
    pub fn finish_entry<'a>(&self, id: &str, bytes: &'a [u8]) -> Checked<Option<Pieces<'a>>> {
        let changed = code_object::finish(id, bytes, self.options, self.debug_directory.as_ref())?;
        note_entry(id, bytes, changed.as_deref().map_or(bytes.len() as u64, total_size));
        Ok(changed)
    }

    /// The entries of one finished bundle that `--offload-arch` keeps.
    fn keep<'a>(&self, entries: &[BundleEntry<'a>]) -> Checked<Vec<BundleEntry<'a>>> {
        let kept = self.selection.keep(entries)?;
        let kept_ids: HashSet<_> = kept.iter().map(|entry| entry.id).collect();
        for entry in entries.iter().filter(|entry| !kept_ids.contains(entry.id)) {
            note_entry(entry.id, entry.bytes, 0);
        }
        Ok(kept)
    }

    /// The code objects of one bundle, each by itself for the kpack archive of its target.
    fn pack_entries(&self, entries: &[BundleEntry<'_>], size_before: u64) -> Checked<Vec<PackedCodeObject>> {
        let is_device_code = |entry: &&BundleEntry<'_>| !entry.bytes.is_empty() && !EntryId::parse(entry.id).is_host();
        let packed: Vec<_> = entries.par_iter().filter(is_device_code).map(|entry| self.pack_entry(entry)).collect();
        let packed = packed.into_iter().collect::<Checked<Vec<_>>>()?;
        let mut targets = HashSet::new();
        if let Some(second) = packed.iter().find(|code_object| !targets.insert(&code_object.target)) {
            return Err(format!("the bundle has two code objects for {}, and kpack has room for one", second.target));
        }
        note_bundle(size_before, packed.iter().map(|code_object| code_object.frame.bytes.len() as u64).sum());
        Ok(packed)
    }

    fn pack_entry(&self, entry: &BundleEntry<'_>) -> Checked<PackedCodeObject> {
        let target = PackedCodeObject::target_of(entry.id, entry.bytes)?;
        let pieces = self.finish_entry(entry.id, entry.bytes)?.unwrap_or_else(|| vec![entry.bytes.into()]);
        let is_compressed = self.options.compress != Some(false);
        let bytes = if is_compressed { self.compress_frame(&pieces)? } else { pieces.concat() };
        let frame = Frame { bytes: bytes.into(), is_compressed, unpacked_size: total_size(&pieces) };
        Ok(PackedCodeObject { target, frame })
    }

    fn compress_frame(&self, code_object: &[Cow<'_, [u8]>]) -> Checked<Vec<u8>> {
        let level = self.compression().level;
        let compress = || match Frame::compress(code_object, level) {
            Ok(frame) => Ok(frame.bytes.into_owned()),
            Err(error) => Err(error.to_string()),
        };
        let Some(cache) = self.cache else { return compress() };
        let recipe = format!("level {level} zstd {}", offld_bundler::zstd_version());
        let key = Key::new("kpack frame", code_object.iter().map(|piece| &**piece).chain([recipe.as_bytes()]));
        if let Some(frame) = cache.get(&key) {
            return Ok(frame);
        }
        let frame = compress()?;
        cache.put(&key, &frame);
        Ok(frame)
    }

    /// How much memory the bundles in progress may take.
    fn budget(&self) -> u64 {
        self.options.memory.map_or(DEFAULT_BUDGET, |memory| memory.min(DEFAULT_BUDGET))
    }

    fn compression(&self) -> Compression {
        let default = Compression::default();
        let level = self.options.compression_level.unwrap_or(default.level);
        Compression { level, version: self.options.bundle_version, ..default }
    }

    /// `source` is the bundle that `plain` was made from, and its file.
    fn compress(&self, plain: &[Cow<'_, [u8]>], source: Option<(&Input<'_>, &[u8])>) -> Checked<Vec<u8>> {
        let settings = self.compression();
        let compress = || {
            let joined = source.and_then(|(input, old)| overlay::join(input, old, plain));
            let whole = joined.as_deref().map(|bytes| [Cow::Borrowed(bytes)]);
            offld_bundler::compress(whole.as_ref().map_or(plain, |whole| whole), &settings)
                .map_err(|error| error.to_string())
        };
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
        if let Ok(StoredBundle { header: Some(header), .. }) = StoredBundle::at(bundle, 0) {
            self.highest_version.fetch_max(header.version, Ordering::Relaxed);
        }
    }
}

/// For `--stats`.
fn note_entry(id: &str, bytes: &[u8], size_after: u64) {
    let id = EntryId::parse(id);
    if !id.is_host() {
        tracing::info!(name: "code object", gpu = id.target, before = bytes.len() as u64, after = size_after);
    }
}

/// For `--stats`.
fn note_bundle(size_before: u64, size_after: u64) {
    tracing::info!(name: "bundle", before = size_before, after = size_after);
}

fn error_in(bundle: &StoredBundle<'_>, cause: String) -> offld_bundler::Error {
    offld_bundler::Error::Malformed { offset: bundle.offset as u64, cause }
}

fn unchanged<'a>(entry: &BundleEntry<'a>) -> NewBundleEntry<'a> {
    NewBundleEntry::new(entry.id, entry.bytes)
}

fn check_table(plain: &Pieces<'_>) -> Checked<()> {
    let table = &plain[0];
    if table.len() > MAX_TABLE_SIZE {
        return Err("too many targets for the runtime to read from a plain bundle; use --offload-compress".to_owned());
    }
    Ok(())
}

/// A piece that lies in `stored` stays a slice of it, so that the kernel can copy it. Any other is copied now, because
/// the unpacked bundle is about to be freed.
fn borrow_or_copy<'a>(piece: Cow<'_, [u8]>, stored: &'a [u8]) -> Cow<'a, [u8]> {
    match offset_in(stored, &piece) {
        Some(start) => Cow::Borrowed(&stored[start..start + piece.len()]),
        None => Cow::Owned(piece.into_owned()),
    }
}
