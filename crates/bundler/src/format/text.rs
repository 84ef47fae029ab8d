//! The text bundle: preprocessed source, assembly or dependencies of several targets, between marker comments.

use memchr::memmem;

use super::error::{Error, Result};
use super::pieces::Pieces;
use super::plain::{BundleEntry, NewBundleEntry};

/// What stands before an entry's id, in the lines before and after its text.
struct Markers {
    start: String,
    end: String,
}

impl Markers {
    fn new(comment: &str) -> Self {
        Self {
            start: format!("\n{comment} __CLANG_OFFLOAD_BUNDLE____START__ "),
            end: format!("\n{comment} __CLANG_OFFLOAD_BUNDLE____END__ "),
        }
    }
}

/// The entries of a text bundle in a language whose line comments start with `comment`. Other text has none.
pub fn read_text_bundle<'a>(bytes: &'a [u8], comment: &str) -> Result<Vec<BundleEntry<'a>>> {
    let markers = Markers::new(comment);
    let mut entries = Vec::new();
    let mut position = 0;
    while let Some(start) = find(bytes, &markers.start, position) {
        let Some(entry) = read_entry(bytes, start, &markers) else {
            return Err(Error::malformed(start, "an entry of the text bundle has no end"));
        };
        position = entry.offset as usize + entry.bytes.len();
        entries.push(entry);
    }
    Ok(entries)
}

/// The entry whose start marker is at `start`.
fn read_entry<'a>(bytes: &'a [u8], start: usize, markers: &Markers) -> Option<BundleEntry<'a>> {
    let id_start = start + markers.start.len();
    let id_end = find(bytes, "\n", id_start)?;
    let id = str::from_utf8(&bytes[id_start..id_end]).ok()?.trim_end();
    let text_start = id_end + 1;
    let text_end = find(bytes, &markers.end, text_start)?;
    Some(BundleEntry { id, offset: text_start as u64, bytes: &bytes[text_start..text_end] })
}

/// The first offset of `text` in `bytes`, from `start` on.
fn find(bytes: &[u8], text: &str, start: usize) -> Option<usize> {
    let distance = memmem::find(&bytes[start..], text.as_bytes())?;
    Some(start + distance)
}

/// Writes a text bundle in a language whose line comments start with `comment`.
pub fn write_text_bundle<'a>(entries: Vec<NewBundleEntry<'a>>, comment: &str) -> Pieces<'a> {
    let markers = Markers::new(comment);
    let mut pieces = Pieces::new();
    for entry in entries {
        pieces.push(format!("{}{}\n", markers.start, entry.id).into_bytes().into());
        pieces.extend(entry.pieces);
        pieces.push(format!("{}{}\n", markers.end, entry.id).into_bytes().into());
    }
    pieces
}
