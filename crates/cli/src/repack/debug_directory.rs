//! `--offload-debug-dir`: the unstripped code objects, and an index from the shipped ones to them.
//!
//! All links of a build may share one directory, at once. Files are named by their content, and the index is a
//! sorted set to which each link adds under a lock, so the result does not depend on the order of the links.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use offld_bundler::total_size;
use offld_linker::Diagnostics;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::support::errors::into_cause;
use crate::support::output::{file_name_part, write_into_directory};

const INDEX_NAME: &str = "index.json";
const INDEX_VERSION: u32 = 1;

pub(super) struct DebugDirectory<'p> {
    path: &'p Path,
    records: Mutex<BTreeSet<IndexRecord>>,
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
        Self { path, records: Mutex::default() }
    }

    /// Writes one unstripped code object.
    pub fn add(&self, target: &str, unstripped: &[u8], shipped: &[Cow<'_, [u8]>]) -> Result<(), String> {
        let file = format!("{}-{}.co", file_name_part(target), &blake3::hash(unstripped).to_hex()[..32]);
        write_into_directory(&self.path.join(&file), unstripped).map_err(into_cause)?;
        let mut hasher = Sha256::new();
        for piece in shipped {
            hasher.update(piece);
        }
        let sha256 = hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        let record = IndexRecord { target: target.to_owned(), sha256, size: total_size(shipped), file };
        self.records.lock().unwrap_or_else(PoisonError::into_inner).insert(record);
        Ok(())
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
        directory.add("gfx906", b"whole", &[Cow::Borrowed(b"stripped")]).unwrap();
        directory.write_index().unwrap();
        let written: serde_json::Value = serde_json::from_slice(&fs::read(index).unwrap()).unwrap();
        assert_eq!(written["code_objects"][0], record);
        assert_eq!(written["code_objects"][1]["size"], 8);
    }
}
