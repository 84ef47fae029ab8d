//! The plain bundle: a magic string, a table of entries, and their payloads.

use std::borrow::Cow;

use super::error::{Checked, Error, Result};
use super::fields::{Fields, slice};
use super::pieces::{Pieces, total_size, zeros};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// Where clang puts the payloads of a HIP bundle, and where tools expect each plain bundle of a section.
pub const PAGE_ALIGNMENT: u64 = 4096;
/// The most entries that one bundle may have.
pub(super) const MAX_ENTRIES: u64 = 65_536;
/// The longest that the id of an entry may be, in bytes.
pub(super) const MAX_ID_LENGTH: u64 = 4096;

/// The most entries that may share one payload. Each gets a copy when the bundle is rewritten.
const MAX_SHARERS: usize = 64;
/// An entry's offset, size and id length.
const ROW_SIZE: usize = 24;

/// One entry of a bundle that was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BundleEntry<'a> {
    /// Its id as the bundle spells it; see [`EntryId`](crate::EntryId).
    pub id: &'a str,
    /// Where its payload starts in the plain bundle.
    pub offset: u64,
    /// Its payload.
    pub bytes: &'a [u8],
}

/// One entry of a bundle to be written.
#[derive(Clone, Debug)]
pub struct NewBundleEntry<'a> {
    /// Its id.
    pub id: String,
    /// Its payload.
    pub pieces: Pieces<'a>,
}

impl<'a> NewBundleEntry<'a> {
    /// An entry whose payload is in one piece.
    pub fn new(id: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { id: id.into(), pieces: vec![bytes.into()] }
    }
}

/// A plain bundle whose table was checked.
pub(super) struct PlainBundle<'a> {
    pub entries: Vec<BundleEntry<'a>>,
    /// Where its last payload ends.
    pub size: usize,
}

/// The entries of the plain bundle at the start of `bytes`.
pub fn read_bundle(bytes: &[u8]) -> Result<Vec<BundleEntry<'_>>> {
    let bundle = read(bytes).map_err(|cause| Error::malformed(0, cause))?;
    Ok(bundle.entries)
}

/// Reads the table of the bundle at the start of `bytes`. Payloads are not touched.
pub(super) fn read(bytes: &[u8]) -> Checked<PlainBundle<'_>> {
    let mut table = Fields(bytes.strip_prefix(MAGIC).ok_or("not an offload bundle")?);
    let count = table.u64().ok_or("the bundle is cut short in its header")?;
    if count > MAX_ENTRIES {
        return Err(format!("the bundle claims {count} entries; the limit is {MAX_ENTRIES}"));
    }
    let mut entries = Vec::new();
    for _ in 0..count {
        entries.push(read_entry(&mut table, bytes)?);
    }
    let table_size = bytes.len() - table.0.len();
    let size = end_of_payloads(&entries, table_size)?;
    Ok(PlainBundle { entries, size })
}

fn read_entry<'a>(table: &mut Fields<'a>, bundle: &'a [u8]) -> Checked<BundleEntry<'a>> {
    const CUT: &str = "the bundle is cut short in its table of entries";
    let offset = table.u64().ok_or(CUT)?;
    let size = table.u64().ok_or(CUT)?;
    let id_length = table.u64().ok_or(CUT)?;
    if id_length > MAX_ID_LENGTH {
        return Err(format!("a bundle entry claims an id of {id_length} bytes; the limit is {MAX_ID_LENGTH}"));
    }
    let id = match str::from_utf8(table.bytes(id_length).ok_or(CUT)?) {
        Ok(id) if !id.contains(char::is_control) => id,
        _ => return Err("the id of a bundle entry is not text".into()),
    };
    // An empty entry has no place, whatever its offset says.
    let start = if size == 0 { 0 } else { offset };
    let Some(bytes) = slice(bundle, start, size) else {
        let total = bundle.len();
        return Err(format!("the bundle is cut short: entry {id} claims {size} bytes at {offset}, of {total} in all"));
    };
    Ok(BundleEntry { id, offset, bytes })
}

/// Where the last payload ends. Entries may share a whole payload, as the runtime allows. Any other overlap is damage.
fn end_of_payloads(entries: &[BundleEntry<'_>], table_size: usize) -> Checked<usize> {
    let mut placed: Vec<_> = entries.iter().filter(|entry| !entry.bytes.is_empty()).collect();
    placed.sort_by_key(|entry| (entry.offset, entry.bytes.len()));
    let mut end = table_size;
    let mut previous = "the table of entries";
    for sharers in placed.chunk_by(|one, other| std::ptr::eq(one.bytes, other.bytes)) {
        let entry = sharers[0];
        if sharers.len() > MAX_SHARERS {
            return Err(format!("{} bundle entries share one payload; the limit is {MAX_SHARERS}", sharers.len()));
        }
        if entry.offset < end as u64 {
            return Err(format!("bundle entry {} overlaps {previous}", entry.id));
        }
        end = entry.offset as usize + entry.bytes.len();
        previous = entry.id;
    }
    Ok(end)
}

/// Lays out a plain bundle as clang does, with each payload at a multiple of `alignment`.
///
/// The first piece is the header with the table. No payload is copied.
pub fn write_bundle(entries: Vec<NewBundleEntry<'_>>, alignment: u64) -> Pieces<'_> {
    let mut table = MAGIC.to_vec();
    table.extend((entries.len() as u64).to_le_bytes());
    let size_of_rows: usize = entries.iter().map(|entry| ROW_SIZE + entry.id.len()).sum();
    let mut end = (table.len() + size_of_rows) as u64;
    let mut pieces = Pieces::new();
    for entry in entries {
        let offset = end.next_multiple_of(alignment.max(1));
        let size = total_size(&entry.pieces);
        table.extend(offset.to_le_bytes());
        table.extend(size.to_le_bytes());
        table.extend((entry.id.len() as u64).to_le_bytes());
        table.extend(entry.id.as_bytes());
        pieces.extend(zeros(offset - end));
        pieces.extend(entry.pieces);
        end = offset + size;
    }
    pieces.retain(|piece| !piece.is_empty());
    pieces.insert(0, table.into());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sharing(count: usize) -> Vec<u8> {
        let row = [(32 + count * ROW_SIZE) as u64, 3, 0].map(u64::to_le_bytes);
        [MAGIC, &(count as u64).to_le_bytes(), &row.as_flattened().repeat(count), b"abc"].concat()
    }

    #[test]
    fn entries_may_share_a_payload_up_to_the_limit() {
        let bundle = sharing(MAX_SHARERS);
        assert!(read_bundle(&bundle).unwrap().iter().all(|entry| entry.bytes == b"abc"));
        assert!(read_bundle(&sharing(MAX_SHARERS + 1)).unwrap_err().to_string().contains("the limit is 64"));
    }
}
