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

/// A part of a tail section whose bytes are in an input file.
pub(super) struct PartOnDisk {
    /// In the section.
    pub range: Range<u64>,
    pub file: File,
    pub offset_in_file: u64,
}

pub(super) fn parts_on_disk<'p>(
    link: &'p Resolved<'p>,
    section: SectionId,
    payload: Option<&'p Payload<'_>>,
) -> impl Iterator<Item = PartOnDisk> {
    let mut end = 0;
    slices(link, section, payload, 0..u64::MAX).filter_map(move |slice| {
        let start = end;
        end += slice.len() as u64;
        let (file, offset_in_file) = open(link, section, slice)?;
        Some(PartOnDisk { range: start..end, file, offset_in_file })
    })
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
