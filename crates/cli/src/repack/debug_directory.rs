//! `--offload-debug-dir`: the unstripped code objects, and two ways from the shipped ones to them:
//! an index by hash, and the `.build-id` folder that debuggers know.
//!
//! All links of a build may share one directory, at once. Files are named by their content, and the index is a
//! sorted set to which each link adds under a lock, so the result does not depend on the order of the links.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use offld_bundler::total_size;
use offld_linker::Diagnostics;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::support::errors::{cannot, into_cause};
use crate::support::output::{file_name_part, write_into_directory};

const INDEX_NAME: &str = "index.json";
const INDEX_VERSION: u32 = 1;
const MAX_BUILD_ID_SIZE: usize = 120;

pub(super) struct DebugDirectory<'p> {
    path: &'p Path,
    records: Mutex<BTreeSet<IndexRecord>>,
    /// The hashes of the shipped code objects that had a file here before.
    known: OnceLock<BTreeSet<String>>,
}

/// A code object as it was before stripping.
pub(super) struct DebugFile<'a> {
    pub target: &'a str,
    pub bytes: &'a [u8],
    pub build_id: Option<&'a [u8]>,
    pub has_debug_information: bool,
}

#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    code_objects: BTreeSet<IndexRecord>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct IndexRecord {
    target: String,
    /// Of the shipped code object, as is `size`.
    sha256: String,
    size: u64,
    /// The unstripped code object, relative to the directory.
    file: String,
}

impl<'p> DebugDirectory<'p> {
    pub fn new(path: &'p Path) -> Self {
        Self { path, records: Mutex::default(), known: OnceLock::new() }
    }

    /// Writes one unstripped code object.
    pub fn add(&self, unstripped: &DebugFile<'_>, shipped: &[Cow<'_, [u8]>]) -> Result<(), String> {
        let DebugFile { target, bytes, .. } = *unstripped;
        let mut hasher = Sha256::new();
        for piece in shipped {
            hasher.update(piece);
        }
        let sha256 = hexadecimal(&hasher.finalize());
        // An earlier run has stripped it, and kept the better file.
        if !unstripped.has_debug_information && self.known().contains(&sha256) {
            return Ok(());
        }
        let file = format!("{}-{}.co", file_name_part(target), &blake3::hash(bytes).to_hex()[..32]);
        write_into_directory(&self.path.join(&file), bytes).map_err(into_cause)?;
        self.file_by_build_id(unstripped, &self.path.join(&file)).map_err(into_cause)?;
        let record = IndexRecord { target: target.to_owned(), sha256, size: total_size(shipped), file };
        self.records.lock().unwrap_or_else(PoisonError::into_inner).insert(record);
        Ok(())
    }

    /// An index that cannot be read is reported when it is to be written.
    fn known(&self) -> &BTreeSet<String> {
        self.known.get_or_init(|| {
            let mut records = read_index(&self.path.join(INDEX_NAME)).unwrap_or_default();
            records.retain(|record| self.path.join(&record.file).exists());
            records.into_iter().map(|record| record.sha256).collect()
        })
    }

    /// Gives the file at `original` a second name. debuginfod would pass over a symbolic link.
    fn file_by_build_id(&self, unstripped: &DebugFile<'_>, original: &Path) -> Result<(), Diagnostics> {
        let Some((first, rest)) = unstripped.build_id.and_then(|id| id.split_at_checked(1)) else { return Ok(()) };
        // No debugger looks for an id of one byte, and no file system has room for the name of a very long one.
        if !(1..=MAX_BUILD_ID_SIZE).contains(&rest.len()) {
            return Ok(());
        }
        let folder = self.path.join(".build-id").join(hexadecimal(first));
        let path = folder.join(hexadecimal(rest) + ".debug");
        // A code object that was stripped earlier still has its id, and must not displace its own debug file.
        if !unstripped.has_debug_information && path.exists() {
            return Ok(());
        }
        fs::create_dir_all(&folder).map_err(|error| cannot("create", &folder, &error))?;
        // Linking fails if the name is taken, and on a file system without hard links.
        fs::hard_link(original, &path).or_else(|_| write_into_directory(&path, unstripped.bytes))
    }

    /// Adds this link's code objects to the index.
    pub fn write_index(self) -> Result<(), Diagnostics> {
        let mut code_objects = self.records.into_inner().unwrap_or_else(PoisonError::into_inner);
        if code_objects.is_empty() {
            return Ok(());
        }
        let path = self.path.join(INDEX_NAME);
        let lock = File::open(self.path).map_err(|error| cannot_update(&path, error))?;
        flock(&lock, FlockOperation::LockExclusive).map_err(|error| cannot_update(&path, error))?;
        code_objects.append(&mut read_index(&path)?);
        code_objects.retain(|record| self.path.join(&record.file).exists());
        let index = Index { version: INDEX_VERSION, code_objects };
        let text = serde_json::to_string_pretty(&index).map_err(|error| cannot_update(&path, error))? + "\n";
        write_into_directory(&path, text.as_bytes())
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The records that earlier links wrote.
fn read_index(path: &Path) -> Result<BTreeSet<IndexRecord>, Diagnostics> {
    let text = match fs::read(path) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
        Err(error) => return Err(cannot_update(path, error)),
    };
    if let Ok(index) = serde_json::from_slice::<Index>(&text)
        && index.version == INDEX_VERSION
    {
        return Ok(index.code_objects);
    }
    Err(cannot_update(path, format!("it is not a debug index of version {INDEX_VERSION}; use another directory")))
}

fn cannot_update(path: &Path, cause: impl Display) -> Diagnostics {
    Diagnostics::error(format!("cannot update {}: {cause}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_of_version_1_keeps_its_records() {
        let folder = tempfile::tempdir().unwrap();
        let record = serde_json::json!({"target": "gfx900", "sha256": "00", "size": 7, "file": "old.co"});
        let index = folder.path().join("index.json");
        fs::write(&index, format!(r#"{{"version": 1, "code_objects": [{record}]}}"#)).unwrap();
        fs::write(folder.path().join("old.co"), "old").unwrap();

        let directory = DebugDirectory::new(folder.path());
        let file = DebugFile { target: "gfx906", bytes: b"whole", build_id: None, has_debug_information: true };
        directory.add(&file, &[Cow::Borrowed(b"stripped")]).unwrap();
        directory.write_index().unwrap();
        let written: serde_json::Value = serde_json::from_slice(&fs::read(index).unwrap()).unwrap();
        assert_eq!(written["code_objects"][0], record);
        assert_eq!(written["code_objects"][1]["size"], 8);
    }
}
