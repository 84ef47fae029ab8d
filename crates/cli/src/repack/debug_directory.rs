//! `--offload-debug-dir`: the unstripped code objects, and an index from the shipped ones to them.
//!
//! All links of a build may share one directory, at once. Files are named by their content, and the index is a
//! sorted set to which each link adds under a lock, so the result does not depend on the order of the links.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use offld_bundler::total_size;
use offld_linker::Diagnostics;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::errors::into_cause;
use crate::output::{file_name_part, write_into_directory};

const INDEX_NAME: &str = "index.json";
const INDEX_VERSION: u32 = 1;

pub(super) struct DebugDirectory<'p> {
    path: &'p Path,
    records: Mutex<BTreeSet<Record>>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    code_objects: BTreeSet<Record>,
}

#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Record {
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
        let digest = shipped.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
        let sha256 = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let record = Record { target: target.to_owned(), sha256, size: total_size(shipped), file };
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
        let failure =
            |cause: &dyn std::fmt::Display| Diagnostics::error(format!("cannot update {}: {cause}", path.display()));
        let lock = File::open(self.path).map_err(|error| failure(&error))?;
        flock(&lock, FlockOperation::LockExclusive).map_err(|error| failure(&error))?;
        match fs::read(&path) {
            Ok(text) => {
                let index = serde_json::from_slice::<Index>(&text).ok().filter(|index| index.version == INDEX_VERSION);
                let foreign = format!("it is not a debug index of version {INDEX_VERSION}; use another directory");
                code_objects.append(&mut index.ok_or_else(|| failure(&foreign))?.code_objects);
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(failure(&error)),
        }
        code_objects.retain(|record| self.path.join(&record.file).exists());
        let text = serde_json::to_string_pretty(&Index { version: INDEX_VERSION, code_objects });
        write_into_directory(&path, (text.map_err(|error| failure(&error))? + "\n").as_bytes())
    }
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
        assert_eq!((&written["code_objects"][0], &written["code_objects"][1]["size"]), (&record, &8.into()));
    }
}
