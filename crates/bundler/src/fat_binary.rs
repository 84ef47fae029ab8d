//! Splits a fat binary, the contents of a `.hip_fatbin` section, into its bundles, and joins it again.
//!
//! Bundles are where the wrappers point, and end where their size fields say. Bytes between them are either more
//! bundles, or padding, or something unknown that is kept. Nothing is ever found by a search for magic bytes.

use std::borrow::Cow;

use crate::format::error::Error;
use crate::format::pieces::{Pieces, total_size, zeros};
use crate::format::plain::PAGE_ALIGNMENT;
use crate::format::stored::{StoredBundle, is_known_bundle, walk};

/// The runtime reads the header of a compressed bundle in place, and needs no more than its fields' alignment.
const COMPRESSED_ALIGNMENT: u64 = 8;

/// Why a fat binary cannot be split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It holds a bundle that no runtime could load.
    Damaged(Error),
    /// It holds something else, or is used in another way. That may well be right.
    Unknown(String),
}

/// A bundle that takes the place of another.
#[derive(Clone, Debug)]
pub struct Replacement<'a> {
    /// The whole bundle.
    pub pieces: Pieces<'a>,
    /// Whether it is compressed, which decides its alignment.
    pub is_compressed: bool,
}

/// A fat binary in which bundles were replaced.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RejoinedFatBinary<'a> {
    /// Its contents.
    pub pieces: Pieces<'a>,
    /// What its start must be a multiple of.
    pub alignment: u64,
    /// Where the start and the end of each bundle, and of the whole, went; ascending.
    pub moves: Vec<MovedOffset>,
}

/// An offset in the old fat binary, and the one that stands for it in the new.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MovedOffset {
    /// In the old fat binary.
    pub old_offset: u64,
    /// In the new one.
    pub new_offset: u64,
}

/// The bundles of a fat binary, in order.
///
/// `pointers` are the offsets that wrappers point to, ascending and without repeats. Without any, the size fields must
/// lead through the whole. `references` are the offsets that anything else refers to.
pub fn find_bundles<'a>(
    bytes: &'a [u8],
    pointers: &[u64],
    references: &[u64],
) -> Result<Vec<StoredBundle<'a>>, Obstacle> {
    for &offset in pointers {
        expect_bundle(bytes, offset)?;
    }
    let bundles = if pointers.is_empty() {
        follow_sizes(bytes)?
    } else {
        follow_pointers(bytes, pointers).map_err(Obstacle::Damaged)?
    };
    for &offset in references {
        // A reference into a bundle would mean nothing once the bundle has changed.
        if !is_boundary(offset as usize, &bundles, bytes.len()) {
            let why = format!("its offset {offset:#x} is referred to, but no bundle starts or ends there");
            return Err(Obstacle::Unknown(why));
        }
    }
    Ok(bundles)
}

fn expect_bundle(bytes: &[u8], offset: u64) -> Result<(), Obstacle> {
    if !bytes.get(offset as usize..).is_some_and(is_known_bundle) {
        return Err(Obstacle::Unknown(format!("no known form of bundle starts at its offset {offset:#x}")));
    }
    Ok(())
}

fn is_boundary(offset: usize, bundles: &[StoredBundle<'_>], size: usize) -> bool {
    if offset == 0 || offset == size {
        return true;
    }
    let index = bundles.partition_point(|bundle| bundle.end() < offset);
    bundles.get(index).is_some_and(|bundle| offset == bundle.offset || offset == bundle.end())
}

fn follow_sizes(bytes: &[u8]) -> Result<Vec<StoredBundle<'_>>, Obstacle> {
    let error = match walk(bytes) {
        Ok(bundles) => return Ok(bundles),
        Err(error) => error,
    };
    // Only what starts like a bundle can be a damaged one.
    if let Error::Malformed { offset, .. } = error {
        expect_bundle(bytes, offset)?;
    }
    Err(Obstacle::Damaged(error))
}

fn follow_pointers<'a>(bytes: &'a [u8], pointers: &[u64]) -> Result<Vec<StoredBundle<'a>>, Error> {
    let mut bundles = bundles_in_gap(bytes, 0, pointers[0] as usize);
    for (index, &start) in pointers.iter().enumerate() {
        let limit = pointers.get(index + 1).map_or(bytes.len(), |&next| next as usize);
        let bundle = StoredBundle::at(&bytes[..limit], start as usize)?;
        bundles.push(bundle);
        bundles.extend(bundles_in_gap(bytes, bundle.end(), limit));
    }
    Ok(bundles)
}

/// The bundles between `start` and `end`, which have no wrapper. None count if anything else is there too.
fn bundles_in_gap(bytes: &[u8], start: usize, end: usize) -> Vec<StoredBundle<'_>> {
    let mut bundles = walk(&bytes[start..end]).unwrap_or_default();
    for bundle in &mut bundles {
        bundle.offset += start;
    }
    bundles
}

/// Joins a fat binary again, from the `bundles` that were found in its `bytes` and one item of `replacements` for each.
///
/// A bundle without a replacement is copied. If none has one, nothing changes, and the result is `None`.
pub fn rejoin<'a>(
    bytes: &'a [u8],
    bundles: &[StoredBundle<'a>],
    replacements: Vec<Option<Replacement<'a>>>,
) -> Option<RejoinedFatBinary<'a>> {
    if replacements.iter().all(Option::is_none) {
        return None;
    }
    let mut builder = Builder::new();
    let mut end = 0;
    for (bundle, replacement) in bundles.iter().zip(replacements) {
        let replacement = replacement.unwrap_or_else(|| Replacement {
            pieces: vec![Cow::Borrowed(bundle.bytes)],
            is_compressed: bundle.header.is_some(),
        });
        builder.add_gap(end, &bytes[end..bundle.offset]);
        builder.align(if replacement.is_compressed { COMPRESSED_ALIGNMENT } else { PAGE_ALIGNMENT });
        builder.add(bundle.offset, replacement.pieces);
        end = bundle.end();
    }
    builder.add_gap(end, &bytes[end..]);
    builder.add(bytes.len(), Pieces::new());
    Some(builder.result)
}

struct Builder<'a> {
    result: RejoinedFatBinary<'a>,
    size: u64,
}

impl<'a> Builder<'a> {
    fn new() -> Self {
        Self { result: RejoinedFatBinary { pieces: Pieces::new(), alignment: 1, moves: Vec::new() }, size: 0 }
    }

    /// Appends what stood at `old_offset`.
    fn add(&mut self, old_offset: usize, pieces: Pieces<'a>) {
        let old_offset = old_offset as u64;
        // An empty gap has the offset of the bundle after it, and a pointer to that offset means the bundle.
        self.result.moves.pop_if(|last| last.old_offset == old_offset);
        self.result.moves.push(MovedOffset { old_offset, new_offset: self.size });
        self.size += total_size(&pieces);
        self.result.pieces.extend(pieces);
    }

    /// Appends what stood between two bundles, unless it is padding.
    fn add_gap(&mut self, old_offset: usize, gap: &'a [u8]) {
        let is_padding = gap.iter().all(|&byte| byte == 0);
        let pieces = if is_padding { Pieces::new() } else { vec![Cow::Borrowed(gap)] };
        self.add(old_offset, pieces);
    }

    fn align(&mut self, alignment: u64) {
        let aligned_size = self.size.next_multiple_of(alignment);
        self.result.alignment = self.result.alignment.max(alignment);
        self.result.pieces.extend(zeros(aligned_size - self.size));
        self.size = aligned_size;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::plain::{NewBundleEntry, write_bundle};

    fn bundle(payload: &[u8]) -> Vec<u8> {
        write_bundle(vec![NewBundleEntry::new("hipv4-amdgcn-amd-amdhsa--gfx90a", payload)], 1).concat()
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

    #[test]
    fn rejoining_keeps_unknown_bytes_and_aligns_each_form() {
        let one = bundle(b"one");
        let section = [&one[..], b"note", &one, &[0; 9]].concat();
        let second = one.len() as u64 + 4;
        let bundles = find_bundles(&section, &[0, second], &[]).unwrap();
        assert!(rejoin(&section, &bundles, vec![None, None]).is_none());

        let small = Replacement { pieces: vec![Cow::Borrowed(b"small")], is_compressed: true };
        let joined = rejoin(&section, &bundles, vec![Some(small), None]).unwrap();
        assert_eq!(joined.pieces.concat(), [&b"smallnote"[..], &[0; 4096 - 9], &one].concat());
        assert_eq!(joined.alignment, 4096);
        let moves: Vec<_> = joined.moves.iter().map(|moved| (moved.old_offset, moved.new_offset)).collect();
        let size = one.len() as u64;
        let end = 4096 + size;
        assert_eq!(moves, [(0, 0), (size, 5), (second, 4096), (second + size, end), (section.len() as u64, end)]);
    }
}
