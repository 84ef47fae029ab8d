//! A store of results, found by the hash of all that made them.
//!
//! An entry is one file, `v1/KEY`: a checksum, then the result. It appears whole or not at all, so links may share
//! the folder without locks. Reading an entry renews its modification time, and the oldest entries go first.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use offld_linker::Diagnostics;

use crate::options::OffloadOptions;
use crate::support::output;

/// The folder of entries. Change it along with their format, or with the meaning of a key.
const FORMAT: &str = "v1";
/// Goes into every key. It is the release that defined the format, so later ones find the same entries.
const KEY_SEED: &[u8] = b"0.1.0";
const DEFAULT_LIMIT: u64 = 5 << 30;

/// Names a result by its kind and by everything that it depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key {
    kind: &'static str,
    hash: blake3::Hash,
}

impl Key {
    pub fn new<'p>(kind: &'static str, parts: impl IntoIterator<Item = &'p [u8]>) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key(kind);
        hasher.update(KEY_SEED);
        for part in parts {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        Self { kind, hash: hasher.finalize() }
    }

    /// Keyed, so that an entry under another's name is damaged too.
    fn checksum(&self, result: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.hash.as_bytes(), result)
    }
}

/// The folder of `--offload-cache-dir`. Trouble with it never fails a link.
#[derive(Debug)]
pub(crate) struct Cache {
    directory: PathBuf,
    limit: u64,
    is_used: AtomicBool,
    first_failure: OnceLock<io::Error>,
}

/// The order of the fields is the order in which entries are removed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CacheEntry {
    last_used: SystemTime,
    size: u64,
    path: PathBuf,
}

impl Cache {
    /// The cache that `options` ask for. Nothing on disk is touched yet.
    pub fn open(options: &OffloadOptions) -> Option<Self> {
        let directory = options.cache_directory.as_ref()?.join(FORMAT);
        let limit = options.cache_size.unwrap_or(DEFAULT_LIMIT);
        Some(Self { directory, limit, is_used: AtomicBool::new(false), first_failure: OnceLock::new() })
    }

    /// The result stored under `key`, unless it is missing or damaged.
    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        self.is_used.store(true, Ordering::Relaxed);
        let result = self.read(key);
        tracing::info!(name: "cache lookup", kind = key.kind, hits = u64::from(result.is_some()));
        result
    }

    fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let path = self.path(key);
        let mut file = File::open(&path).ok()?;
        let mut checksum = [0; blake3::OUT_LEN];
        let mut result = Vec::new();
        let is_read = file.read_exact(&mut checksum).is_ok() && file.read_to_end(&mut result).is_ok();
        if !is_read || key.checksum(&result) != checksum {
            let _ = fs::remove_file(path);
            return None;
        }
        // A read-only cache still serves.
        let _ = file.set_modified(SystemTime::now());
        Some(result)
    }

    pub fn put(&self, key: &Key, result: &[u8]) {
        if (result.len() + blake3::OUT_LEN) as u64 > self.limit {
            return;
        }
        if let Err(error) = self.write(key, result) {
            let _ = self.first_failure.set(error);
        }
    }

    /// Removes the least recently used entries until the rest fit, and warns if a result could not be stored.
    pub fn close(&self) -> Diagnostics {
        // A link that had no use for the cache does not pay for listing it.
        if self.is_used.load(Ordering::Relaxed) {
            self.evict();
        }
        let mut warnings = Diagnostics::default();
        if let Some(error) = self.first_failure.get() {
            warnings.add_warning(format!("cannot write to the cache in {}: {error}", self.directory.display()));
        }
        warnings
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.directory.join(key.hash.to_hex().as_str())
    }

    fn write(&self, key: &Key, result: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        output::replace(&self.path(key), &[key.checksum(result).as_bytes(), result])
    }

    fn evict(&self) {
        let mut entries = self.entries();
        entries.sort();
        let mut total: u64 = entries.iter().map(|entry| entry.size).sum();
        for entry in entries {
            if total <= self.limit {
                break;
            }
            let _ = fs::remove_file(entry.path);
            total -= entry.size;
        }
    }

    /// Another link may remove an entry at any time, so one that cannot be read is left out.
    fn entries(&self) -> Vec<CacheEntry> {
        let Ok(listing) = fs::read_dir(&self.directory) else { return Vec::new() };
        let mut entries = Vec::new();
        for path in listing.flatten().map(|file| file.path()) {
            if is_entry(&path)
                && let Ok(metadata) = fs::metadata(&path)
                && let Ok(last_used) = metadata.modified()
            {
                entries.push(CacheEntry { last_used, size: metadata.len(), path });
            }
        }
        entries
    }
}

/// Only our own files are ever removed.
fn is_entry(path: &Path) -> bool {
    let key = path.file_name().and_then(|name| name.as_encoded_bytes().get(..2 * blake3::OUT_LEN));
    key.is_some_and(|key| key.iter().all(u8::is_ascii_hexdigit))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn cache_in(directory: &Path, limit: u64) -> Cache {
        let cache_directory = Some(directory.to_owned());
        Cache::open(&OffloadOptions { cache_directory, cache_size: Some(limit), ..Default::default() }).unwrap()
    }

    fn key(name: &str) -> Key {
        Key::new("test", [name.as_bytes()])
    }

    #[test]
    fn an_entry_of_format_1_is_found() {
        let directory = tempfile::tempdir().unwrap();
        let checksum = blake3::Hash::from_hex("5e069fda10c52fd4468b7f802632ef8e0cf463042ee2d44ab579874d1af20ed1");
        let path = directory.path().join("v1/fdd5b7f6da959340292c59e565d630a6f37f4cde8197ae64a4833f78bacd9215");
        output::write_into_directory(&path, &[&checksum.unwrap().as_bytes()[..], b"result"].concat()).unwrap();
        assert_eq!(cache_in(directory.path(), 1 << 20).get(&key("a")).unwrap(), b"result");
    }

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(Key::new("test", [&b"ab"[..], b"c"]).hash, Key::new("test", [&b"a"[..], b"bc"]).hash);
    }

    #[test]
    fn a_damaged_entry_is_a_miss_and_can_be_replaced() {
        let directory = tempfile::tempdir().unwrap();
        let cache = cache_in(directory.path(), 1 << 20);
        cache.put(&key("a"), b"result");
        let whole = fs::read(cache.path(&key("a"))).unwrap();
        for damaged in [&whole[..5], &whole[..whole.len() - 1], &[&whole[..], b"x"].concat()] {
            fs::write(cache.path(&key("a")), damaged).unwrap();
            assert_eq!(cache.get(&key("a")), None);
            cache.put(&key("a"), b"result");
            assert_eq!(cache.get(&key("a")).unwrap(), b"result");
        }
        fs::write(cache.path(&key("b")), whole).unwrap();
        assert_eq!(cache.get(&key("b")), None);
    }

    #[test]
    fn the_least_recently_used_entry_goes_and_other_files_stay() {
        let directory = tempfile::tempdir().unwrap();
        let cache = cache_in(directory.path(), 300);
        for (age, name) in [(3, "a"), (2, "b"), (1, "c")] {
            cache.put(&key(name), &[0; 100]);
            let file = File::open(cache.path(&key(name))).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age * 60)).unwrap();
        }
        fs::write(cache.directory.join("notes"), [0; 1000]).unwrap();
        cache.get(&key("a")).unwrap();
        assert!(cache.close().0.is_empty());
        assert_eq!(["a", "b", "c"].map(|name| cache.get(&key(name)).is_some()), [true, false, true]);
        assert!(cache.directory.join("notes").exists());
    }
}
