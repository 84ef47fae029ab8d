//! Finds the bundles of a `.hip_fatbin` section, and puts the section together again from their replacements.
//!
//! Bundles are where the wrappers point, and end where their size fields say. Bytes between them are either more
//! bundles, or padding, or something unknown that is kept. Nothing is ever found by a search for magic bytes.

use std::borrow::Cow;

use offld_bundler::{Error, PAGE_ALIGNMENT, Pieces, Stored, is_known_bundle, total_size, walk, zeros};
use offld_linker::{Diagnostics, Payload, Store, TailSection};
use rayon::prelude::*;

use crate::errors::locate;

/// The runtime reads the header of a compressed bundle in place, and needs no more than its fields' alignment.
const COMPRESSED_ALIGNMENT: u64 = 8;

/// A section that is understood.
pub(super) struct Contents<'s, 'a> {
    pub section: &'s TailSection<'a>,
    /// In ascending order.
    pub bundles: Vec<Stored<'a>>,
}

/// A bundle that takes the place of another.
pub(super) struct Replacement<'a> {
    pub pieces: Pieces<'a>,
    pub is_compressed: bool,
}

/// Why a section cannot be repacked.
#[derive(Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// It holds a bundle that no runtime could load.
    Damaged(Error),
    /// It holds something else, or is used in another way. That may well be right.
    Unknown(String),
}

/// The sections that are understood. Each of the others adds a warning or an error.
pub(super) fn read_all<'s, 'a>(
    sections: &'s [TailSection<'a>],
    store: &Store,
    diagnostics: &mut Diagnostics,
) -> Vec<Contents<'s, 'a>> {
    let find = |section: &TailSection<'a>| {
        let found = find_bundles(section.bytes, &section.entries, &section.other_references);
        // Reading one header can map megabytes around it.
        store.release(section.bytes);
        found
    };
    let mut understood = Vec::new();
    for (section, found) in sections.iter().zip(sections.par_iter().map(find).collect::<Vec<_>>()) {
        match found {
            Ok(bundles) => understood.push(Contents { section, bundles }),
            Err(Obstacle::Damaged(error)) => diagnostics.append(locate(&section.input, section.bytes, error)),
            Err(Obstacle::Unknown(why)) => diagnostics.add_warning(format!(
                "{}: .hip_fatbin is not understood, and passes through unchanged: {why}",
                section.input.name
            )),
        }
    }
    understood
}

/// The bundles of a section, given the offsets that its wrappers point to and those that anything else refers to.
pub(crate) fn find_bundles<'a>(
    bytes: &'a [u8],
    pointers: &[u64],
    references: &[u64],
) -> Result<Vec<Stored<'a>>, Obstacle> {
    let starts_bundle = |offset: u64| bytes.get(offset as usize..).is_some_and(is_known_bundle);
    let no_bundle = |offset| Obstacle::Unknown(format!("no known form of bundle starts at its offset {offset:#x}"));
    if let Some(&offset) = pointers.iter().find(|&&offset| !starts_bundle(offset)) {
        return Err(no_bundle(offset));
    }
    let bundles = if pointers.is_empty() {
        walk(bytes).map_err(|error| match error {
            Error::Malformed { offset, .. } if !starts_bundle(offset) => no_bundle(offset),
            error => Obstacle::Damaged(error),
        })?
    } else {
        follow_pointers(bytes, pointers).map_err(Obstacle::Damaged)?
    };
    let is_boundary = |offset: usize| {
        let next = bundles.get(bundles.partition_point(|bundle| bundle.end() < offset));
        offset == 0 || offset == bytes.len() || next.is_some_and(|it| offset == it.offset || offset == it.end())
    };
    match references.iter().find(|&&offset| !is_boundary(offset as usize)) {
        Some(offset) => {
            Err(Obstacle::Unknown(format!("its offset {offset:#x} is referred to, but no bundle starts or ends there")))
        }
        None => Ok(bundles),
    }
}

fn follow_pointers<'a>(bytes: &'a [u8], pointers: &[u64]) -> Result<Vec<Stored<'a>>, Error> {
    let unregistered = |start: usize, end: usize| {
        let found = walk(&bytes[start..end]).unwrap_or_default();
        found.into_iter().map(move |stored| Stored { offset: start + stored.offset, ..stored })
    };
    let mut bundles = Vec::from_iter(unregistered(0, pointers[0] as usize));
    for (index, &start) in pointers.iter().enumerate() {
        let limit = pointers.get(index + 1).map_or(bytes.len(), |&next| next as usize);
        let stored = Stored::at(&bytes[..limit], start as usize)?;
        bundles.push(stored);
        bundles.extend(unregistered(stored.end(), limit));
    }
    Ok(bundles)
}

impl<'a> Contents<'_, 'a> {
    /// The section with each bundle replaced where there is a replacement; `None` if there is none at all.
    pub fn payload(&self, replacements: Vec<Option<Replacement<'a>>>) -> Option<Payload<'a>> {
        if replacements.iter().all(Option::is_none) {
            return None;
        }
        let bytes = self.section.bytes;
        let mut builder = Builder { payload: self.empty_payload(), size: 0 };
        let mut end = 0;
        for (stored, replacement) in self.bundles.iter().zip(replacements) {
            let Replacement { pieces, is_compressed } = replacement.unwrap_or_else(|| Replacement {
                pieces: vec![Cow::Borrowed(stored.bytes)],
                is_compressed: stored.header.is_some(),
            });
            builder.add_gap(end, &bytes[end..stored.offset]);
            builder.align(if is_compressed { COMPRESSED_ALIGNMENT } else { PAGE_ALIGNMENT });
            builder.add(stored.offset, pieces);
            end = stored.end();
        }
        builder.add_gap(end, &bytes[end..]);
        builder.add(bytes.len(), Vec::new());
        Some(builder.payload)
    }

    fn empty_payload(&self) -> Payload<'a> {
        Payload { id: self.section.id, alignment: 1, pieces: Vec::new(), moves: Vec::new() }
    }
}

struct Builder<'a> {
    payload: Payload<'a>,
    size: u64,
}

impl<'a> Builder<'a> {
    /// Appends what stood at `old_offset`.
    fn add(&mut self, old_offset: usize, pieces: Pieces<'a>) {
        self.payload.moves.pop_if(|(old, _)| *old == old_offset as u64);
        self.payload.moves.push((old_offset as u64, self.size));
        self.size += total_size(&pieces);
        self.payload.pieces.extend(pieces);
    }

    fn add_gap(&mut self, old_offset: usize, gap: &'a [u8]) {
        let is_padding = gap.iter().all(|&byte| byte == 0);
        self.add(old_offset, if is_padding { Vec::new() } else { vec![gap.into()] });
    }

    fn align(&mut self, alignment: u64) {
        self.payload.alignment = self.payload.alignment.max(alignment);
        self.payload.pieces.extend(zeros(self.size.next_multiple_of(alignment) - self.size));
        self.size = self.size.next_multiple_of(alignment);
    }
}

#[cfg(test)]
mod tests {
    use offld_bundler::{NewEntry, write_bundle};

    use super::*;

    fn bundle(payload: &[u8]) -> Vec<u8> {
        write_bundle(vec![NewEntry::new("hipv4-amdgcn-amd-amdhsa--gfx90a", payload)], 1).concat()
    }

    fn offsets(bytes: &[u8], pointers: &[u64], references: &[u64]) -> Result<Vec<usize>, Obstacle> {
        Ok(find_bundles(bytes, pointers, references)?.iter().map(|stored| stored.offset).collect())
    }

    #[test]
    fn magic_inside_a_payload_or_a_gap_is_no_bundle() {
        let first = bundle(&bundle(b"CCOB"));
        let section = [&first[..], b"..CCOB..", &bundle(b"second")].concat();
        let second = first.len() + 8;
        assert_eq!(offsets(&section, &[0, second as u64], &[]), Ok(vec![0, second]));
    }

    #[test]
    fn bundles_without_a_wrapper_are_found_by_size() {
        let one = bundle(b"one");
        let section = [&one[..], &[0; 5], &one, &one].concat();
        let expected = vec![0, one.len() + 5, 2 * one.len() + 5];
        assert_eq!(offsets(&section, &[], &[]), Ok(expected.clone()));
        assert_eq!(offsets(&section, &[expected[1] as u64], &[0, one.len() as u64]), Ok(expected));
    }

    #[test]
    fn the_unknown_is_told_from_the_damaged() {
        let one = bundle(b"one");
        assert!(matches!(offsets(b"\x7fELF....", &[0], &[]), Err(Obstacle::Unknown(_))));
        assert!(matches!(offsets(b"CCOB\x09\0\x01\0", &[0], &[]), Err(Obstacle::Unknown(_))));
        assert!(matches!(offsets(&one, &[0], &[40]), Err(Obstacle::Unknown(_))));
        assert!(matches!(offsets(&one, &[u64::MAX], &[]), Err(Obstacle::Unknown(_))));
        assert!(matches!(offsets(&one[..one.len() - 1], &[0], &[]), Err(Obstacle::Damaged(_))));
        assert!(matches!(offsets(&one[..one.len() - 1], &[], &[]), Err(Obstacle::Damaged(_))));
    }
}
