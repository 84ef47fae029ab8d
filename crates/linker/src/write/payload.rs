//! Reads fat binaries from their files and not through their maps, so that they are never resident.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::outcome::{FillOutcome, WriteError};
use crate::base::ids::SectionId;
use crate::resolve::Resolved;
use crate::sections::Payload;

/// A shorter slice is not worth opening its file again.
const SHORTEST_READ: usize = 32 << 10;

/// The slices that make up a range of a tail section, as it is or as `payload` replaces it.
fn slices<'p>(
    link: &Resolved<'p>,
    section: SectionId,
    payload: Option<&'p Payload<'_>>,
    range: Range<u64>,
) -> impl Iterator<Item = &'p [u8]> {
    let original = link.files[section.file].object.raw_contents(link.header(section));
    let pieces: Vec<&[u8]> = match payload {
        Some(payload) => payload.pieces.iter().map(|piece| &piece[..]).collect(),
        None => vec![original],
    };
    let mut end = 0;
    pieces.into_iter().filter_map(move |piece| {
        let start = end;
        end += piece.len() as u64;
        let from = range.start.max(start);
        let to = range.end.min(end);
        if from < to { Some(&piece[(from - start) as usize..(to - start) as usize]) } else { None }
    })
}

fn open(link: &Resolved<'_>, section: SectionId, slice: &[u8]) -> Option<(File, u64)> {
    if slice.len() < SHORTEST_READ {
        return None;
    }
    let origin = link.files[section.file].input.origin_of(slice)?;
    Some((origin.reopen()?, origin.offset))
}

pub(super) fn on_disk(
    link: &Resolved<'_>,
    section: SectionId,
    payload: Option<&Payload<'_>>,
    range: Range<u64>,
) -> Option<(File, u64)> {
    let first = slices(link, section, payload, range.clone()).next()?;
    if first.len() as u64 == range.end - range.start { open(link, section, first) } else { None }
}

pub(super) fn fill(
    link: &Resolved<'_>,
    section: SectionId,
    payload: Option<&Payload<'_>>,
    start: u64,
    mut buffer: &mut [u8],
    outcome: &mut FillOutcome,
) {
    for slice in slices(link, section, payload, start..start + buffer.len() as u64) {
        let Some(part) = buffer.split_off_mut(..slice.len()) else { return };
        match open(link, section, slice).map(|(file, offset)| file.read_exact_at(part, offset)) {
            None => part.copy_from_slice(slice),
            Some(Ok(())) => {}
            Some(Err(error)) => {
                let cause = if error.kind() == io::ErrorKind::UnexpectedEof {
                    "it shrank during the link".to_owned()
                } else {
                    error.to_string()
                };
                outcome
                    .fail(WriteError::Other(format!("cannot read {}: {cause}", link.files[section.file].input.name)));
            }
        }
    }
}
