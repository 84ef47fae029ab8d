//! Reads fat binaries from their files and not through their maps, so that they are never resident.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::outcome::{Outcome, Problem};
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
    let pieces = payload.into_iter().flat_map(|payload| &payload.pieces).map(|piece| &piece[..]);
    let mut end = 0;
    pieces.chain(payload.is_none().then_some(original)).filter_map(move |piece| {
        let start = end;
        end += piece.len() as u64;
        let (from, to) = (range.start.max(start), range.end.min(end));
        (from < to).then(|| &piece[(from - start) as usize..(to - start) as usize])
    })
}

fn open(link: &Resolved<'_>, section: SectionId, slice: &[u8]) -> Option<(File, u64)> {
    let origin = link.files[section.file].input.origin_of(slice).filter(|_| slice.len() >= SHORTEST_READ)?;
    Some((origin.reopen()?, origin.offset))
}

pub(super) fn on_disk(
    link: &Resolved<'_>,
    section: SectionId,
    payload: Option<&Payload<'_>>,
    range: Range<u64>,
) -> Option<(File, u64)> {
    let whole = slices(link, section, payload, range.clone())
        .next()
        .filter(|slice| slice.len() as u64 == range.end - range.start)?;
    open(link, section, whole)
}

pub(super) fn fill(
    link: &Resolved<'_>,
    section: SectionId,
    payload: Option<&Payload<'_>>,
    start: u64,
    mut buffer: &mut [u8],
    outcome: &mut Outcome,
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
                outcome.fail(Problem::Other(format!("cannot read {}: {cause}", link.files[section.file].input.name)));
            }
        }
    }
}
