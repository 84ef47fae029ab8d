//! Replaces the fat binaries in the members of an archive. Names, dates, order and the symbol index stay.

use std::borrow::Cow;
use std::collections::HashMap;

use object::archive::{Header, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveKind};
use offld_bundler::{Pieces, total_size};
use offld_linker::{Input, Result};

use super::kind::FileKind;
use super::objects;
use super::session::FileSession;
use crate::support::errors::{damaged, offset_in};

const HEADER_SIZE: usize = size_of::<Header>();
const SIZE_FIELD: std::ops::Range<usize> = 48..58;
/// Where the contents of the symbol index start, if there is one.
const INDEX_OFFSET: usize = object::archive::MAGIC.len() + HEADER_SIZE;

/// The new archive; `None` if no member changes.
pub(super) fn rewrite<'a>(input: &Input<'a>, session: &FileSession<'a>) -> Result<Option<Pieces<'a>>> {
    if input.bytes.starts_with(&THIN_MAGIC) {
        return Err(damaged(input, "it is a thin archive; shrink its members, and make it again"));
    }
    let members = session.store.members(input)?;
    let is_object = |member: &Input<'_>| FileKind::of(&member.name.path, member.bytes) == FileKind::Object;
    let objects: Vec<_> = members.iter().filter(|member| is_object(member)).cloned().collect();
    let rewritten = objects::rewrite(&objects, session)?;
    if rewritten.iter().all(Option::is_none) {
        return Ok(None);
    }
    let kind = ArchiveFile::parse(input.bytes).map_err(|error| damaged(input, error))?.kind();
    if !matches!(kind, ArchiveKind::Gnu | ArchiveKind::Gnu64 | ArchiveKind::Unknown) {
        return Err(damaged(input, "the archive is not in GNU's format"));
    }

    let mut rewritten = rewritten.into_iter();
    let mut pieces = Pieces::new();
    let mut head = Vec::new();
    let mut new_offsets = HashMap::new();
    let mut size = 0;
    for member in &members {
        let start = offset_in(input.bytes, member.bytes).and_then(|offset| offset.checked_sub(HEADER_SIZE));
        let start = start.ok_or_else(|| damaged(member, "it has no place in the archive"))?;
        if pieces.is_empty() {
            head = input.bytes[..start].to_vec();
            size = start as u64;
        }
        let new = if is_object(member) { rewritten.next().flatten() } else { None };
        let contents = new.unwrap_or_else(|| vec![Cow::Borrowed(member.bytes)]);
        let stored = with_header(&input.bytes[start..start + HEADER_SIZE], contents);
        let stored = stored.ok_or_else(|| damaged(member, "it would be too large for an archive"))?;
        new_offsets.insert(start as u64, size);
        size += total_size(&stored);
        pieces.extend(stored);
    }
    session.store.release(input.bytes);
    update_index(&mut head, &new_offsets).ok_or_else(|| damaged(input, "its symbol index cannot be updated"))?;
    pieces.insert(0, head.into());
    Ok(Some(pieces))
}

/// A member as it is stored: its old header with the new size, its contents, and padding to an even size.
fn with_header<'a>(header: &[u8], mut contents: Pieces<'a>) -> Option<Pieces<'a>> {
    let size = total_size(&contents);
    let field = format!("{size:<width$}", width = SIZE_FIELD.len());
    if field.len() != SIZE_FIELD.len() {
        return None;
    }
    let mut header = header.to_vec();
    header[SIZE_FIELD].copy_from_slice(field.as_bytes());
    contents.insert(0, header.into());
    if size % 2 == 1 {
        contents.push(Cow::Borrowed(b"\n"));
    }
    Some(contents)
}

/// The index is a count, and then the offset of a member's header for each symbol, all big-endian.
fn update_index(head: &mut [u8], new_offsets: &HashMap<u64, u64>) -> Option<()> {
    let first_name = &head[object::archive::MAGIC.len()..];
    let width = if first_name.starts_with(b"/ ") {
        4
    } else if first_name.starts_with(b"/SYM64/") {
        8
    } else {
        return Some(());
    };
    let read = |field: &[u8]| field.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let mut fields = head.get_mut(INDEX_OFFSET..)?.chunks_exact_mut(width);
    for _ in 0..read(fields.next()?) {
        let field = fields.next()?;
        let offset = *new_offsets.get(&read(field))?;
        field.copy_from_slice(&offset.to_be_bytes()[8 - width..]);
        if read(field) != offset {
            return None;
        }
    }
    Some(())
}
