//! The text bundle: preprocessed source, assembly or dependencies of several targets, between marker comments.

use memchr::{memchr, memmem};

use crate::{Entry, Error, NewEntry, Pieces, Result};

fn marker(comment: &str, word: &str) -> String {
    format!("\n{comment} __CLANG_OFFLOAD_BUNDLE____{word}__ ")
}

/// The entries of a text bundle in a language whose line comments start with `comment`. Other text has none.
pub fn read_text_bundle<'a>(bytes: &'a [u8], comment: &str) -> Result<Vec<Entry<'a>>> {
    let (start_marker, end_marker) = (marker(comment, "START"), marker(comment, "END"));
    let find = |marker: &str, from: usize| memmem::find(&bytes[from..], marker.as_bytes()).map(|at| from + at);
    let (mut entries, mut position) = (Vec::new(), 0);
    while let Some(start) = find(&start_marker, position) {
        let read_entry = || {
            let id_start = start + start_marker.len();
            let id_end = id_start + memchr(b'\n', &bytes[id_start..])?;
            let id = str::from_utf8(&bytes[id_start..id_end]).ok()?.trim_end();
            let offset = id_end + 1;
            Some(Entry { id, offset: offset as u64, bytes: &bytes[offset..find(&end_marker, offset)?] })
        };
        let entry = read_entry().ok_or_else(|| Error::at(start)("an entry of the text bundle has no end".into()))?;
        position = entry.offset as usize + entry.bytes.len();
        entries.push(entry);
    }
    Ok(entries)
}

/// Writes a text bundle in a language whose line comments start with `comment`.
pub fn write_text_bundle<'a>(entries: Vec<NewEntry<'a>>, comment: &str) -> Pieces<'a> {
    let mut pieces = Pieces::new();
    for NewEntry { id, pieces: payload } in entries {
        let line = |word| format!("{}{id}\n", marker(comment, word)).into_bytes().into();
        pieces.push(line("START"));
        pieces.extend(payload);
        pieces.push(line("END"));
    }
    pieces
}
