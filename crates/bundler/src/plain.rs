//! The plain bundle: a magic string, a table of entries, and their payloads.

use std::borrow::Cow;

use crate::error::Checked;
use crate::fields::{Fields, slice};
use crate::{Error, Result};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// Where clang puts the payloads of a HIP bundle, and where tools expect each plain bundle of a section.
pub const PAGE_ALIGNMENT: u64 = 4096;
/// The most entries that one bundle may have.
pub(crate) const MAX_ENTRIES: u64 = 65_536;
/// The longest that the id of an entry may be, in bytes.
pub(crate) const MAX_ID_LENGTH: u64 = 4096;

/// The most entries that may share one payload. Each gets a copy when the bundle is rewritten.
const MAX_SHARERS: usize = 64;
/// An entry's offset, size and id length.
const ROW_SIZE: usize = 24;

/// Bytes in parts, so that large ones need not be copied to be joined.
pub type Pieces<'a> = Vec<Cow<'a, [u8]>>;

/// One entry of a bundle that was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// Its id as the bundle spells it; see [`EntryId`](crate::EntryId).
    pub id: &'a str,
    /// Where its payload starts in the plain bundle.
    pub offset: u64,
    /// Its payload.
    pub bytes: &'a [u8],
}

/// One entry of a bundle to be written.
#[derive(Clone, Debug)]
pub struct NewEntry<'a> {
    /// Its id.
    pub id: String,
    /// Its payload.
    pub pieces: Pieces<'a>,
}

impl<'a> NewEntry<'a> {
    /// An entry whose payload is in one piece.
    pub fn new(id: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { id: id.into(), pieces: vec![bytes.into()] }
    }
}

/// The entries of the plain bundle at the start of `bytes`.
pub fn read_bundle(bytes: &[u8]) -> Result<Vec<Entry<'_>>> {
    read(bytes).map(|(entries, _)| entries).map_err(Error::at(0))
}

/// The entries of the bundle at the start of `bytes`, and the bundle's size. Payloads are not touched.
pub(crate) fn read(bytes: &[u8]) -> Checked<(Vec<Entry<'_>>, usize)> {
    let mut table = Fields(bytes.strip_prefix(MAGIC).ok_or("not an offload bundle")?);
    let count = table.u64().ok_or("the bundle is cut short in its header")?;
    if count > MAX_ENTRIES {
        return Err(format!("the bundle claims {count} entries; the limit is {MAX_ENTRIES}"));
    }
    let entries = (0..count).map(|_| read_entry(&mut table, bytes)).collect::<Checked<Vec<_>>>()?;
    let size = end_of_payloads(&entries, bytes.len() - table.0.len())?;
    Ok((entries, size))
}

fn read_entry<'a>(table: &mut Fields<'a>, bundle: &'a [u8]) -> Checked<Entry<'a>> {
    const CUT: &str = "the bundle is cut short in its table of entries";
    let (offset, size, id_length) = (table.u64().ok_or(CUT)?, table.u64().ok_or(CUT)?, table.u64().ok_or(CUT)?);
    if id_length > MAX_ID_LENGTH {
        return Err(format!("a bundle entry claims an id of {id_length} bytes; the limit is {MAX_ID_LENGTH}"));
    }
    let id = str::from_utf8(table.bytes(id_length).ok_or(CUT)?).ok().filter(|id| !id.contains(char::is_control));
    let id = id.ok_or("the id of a bundle entry is not text")?;
    // An empty entry has no place, whatever its offset says.
    let bytes = slice(bundle, if size == 0 { 0 } else { offset }, size).ok_or_else(|| {
        format!("the bundle is cut short: entry {id} claims {size} bytes at {offset}, of {} in all", bundle.len())
    })?;
    Ok(Entry { id, offset, bytes })
}

/// Two entries may share one whole payload, which the runtime accepts; any other overlap is damage.
fn end_of_payloads(entries: &[Entry<'_>], table_size: usize) -> Checked<usize> {
    let mut placed: Vec<_> = entries.iter().filter(|entry| !entry.bytes.is_empty()).collect();
    placed.sort_by_key(|entry| (entry.offset, entry.bytes.len()));
    let (mut end, mut previous) = (table_size, "the table of entries");
    for sharers in placed.chunk_by(|one, other| std::ptr::eq(one.bytes, other.bytes)) {
        let entry = sharers[0];
        if sharers.len() > MAX_SHARERS {
            return Err(format!("{} bundle entries share one payload; the limit is {MAX_SHARERS}", sharers.len()));
        }
        if entry.offset < end as u64 {
            return Err(format!("bundle entry {} overlaps {previous}", entry.id));
        }
        (end, previous) = (entry.offset as usize + entry.bytes.len(), entry.id);
    }
    Ok(end)
}

/// Lays out a plain bundle as clang does, with each payload at a multiple of `alignment`. No payload is copied.
pub fn write_bundle(entries: Vec<NewEntry<'_>>, alignment: u64) -> Pieces<'_> {
    let mut table = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut end = (table.len() + entries.iter().map(|entry| ROW_SIZE + entry.id.len()).sum::<usize>()) as u64;
    let mut pieces = vec![Cow::default()];
    for entry in entries {
        let (offset, size) = (end.next_multiple_of(alignment.max(1)), total_size(&entry.pieces));
        table.extend([offset, size, entry.id.len() as u64].map(u64::to_le_bytes).as_flattened());
        table.extend(entry.id.as_bytes());
        pieces.extend(zeros(offset - end));
        pieces.extend(entry.pieces);
        end = offset + size;
    }
    pieces[0] = table.into();
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

/// The size of pieces once joined.
pub fn total_size(pieces: &[Cow<'_, [u8]>]) -> u64 {
    pieces.iter().map(|piece| piece.len() as u64).sum()
}

/// `count` bytes of padding.
pub fn zeros<'a>(count: u64) -> impl Iterator<Item = Cow<'a, [u8]>> {
    static PAGE: [u8; PAGE_ALIGNMENT as usize] = [0; PAGE_ALIGNMENT as usize];
    (0..count).step_by(PAGE.len()).map(move |done| Cow::Borrowed(&PAGE[..(count - done).min(PAGE_ALIGNMENT) as usize]))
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
