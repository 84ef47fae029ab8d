//! `RECORD`, the list of a wheel's files with their hashes and sizes.

use std::collections::HashMap;
use std::io::{self, Read};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};

/// What `RECORD` says of one file.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Fingerprint {
    hash: String,
    size: u64,
}

impl Fingerprint {
    pub fn of(mut contents: impl Read) -> io::Result<Self> {
        let mut hasher = Sha256::new();
        let mut size = 0;
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = contents.read(&mut buffer)?;
            if length == 0 {
                return Ok(Self { hash: format!("sha256={}", URL_SAFE_NO_PAD.encode(hasher.finalize())), size });
            }
            hasher.update(&buffer[..length]);
            size += length as u64;
        }
    }
}

/// Whether the member of this name is a wheel's own `RECORD`, and not that of a package that it carries.
pub(super) fn is_record(name: &str) -> bool {
    name.strip_suffix(".dist-info/RECORD").is_some_and(|package| !package.contains('/'))
}

/// `record` with new rows for the members in `changes`, and none for those that have `None` there.
pub(super) fn update(record: &[u8], changes: &HashMap<String, Option<Fingerprint>>) -> io::Result<Vec<u8>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(record);
    let ending = if record.contains(&b'\r') { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') };
    let mut writer = csv::WriterBuilder::new().flexible(true).terminator(ending).from_writer(Vec::new());
    for row in reader.records() {
        let row = row?;
        let name = row.get(0).unwrap_or_default();
        match changes.get(name) {
            None => writer.write_record(&row)?,
            Some(Some(new)) => writer.write_record([name, &new.hash, &new.size.to_string()])?,
            Some(None) => {}
        }
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
