//! Joins the pieces of a bundle without copying those that stay where they are in their file.
//!
//! The compressor needs one buffer, and often only the table of a bundle has changed.

use std::borrow::Cow;
use std::ops::DerefMut;

use offld_bundler::total_size;
use offld_linker::Input;

/// If more than one byte in this many is new, a plain copy is cheaper.
const MOST_CHANGED: usize = 8;

/// `pieces` end to end, laid over `old`, which is a part of `input`. `None` if that is not possible or gains nothing.
pub(super) fn join(input: &Input<'_>, old: &[u8], pieces: &[Cow<'_, [u8]>]) -> Option<impl DerefMut<Target = [u8]>> {
    let old = old.get(..total_size(pieces) as usize)?;
    let mut changes = Vec::new();
    let mut offset = 0;
    for piece in pieces {
        if piece.as_ptr() != old[offset..].as_ptr() {
            changes.push((offset, piece));
        }
        offset += piece.len();
    }
    let changed: usize = changes.iter().map(|(_, piece)| piece.len()).sum();
    if changed == 0 || changed > old.len() / MOST_CHANGED {
        return None;
    }
    let mut joined = input.lazy_copy(old)?;
    for (offset, piece) in changes {
        joined[offset..][..piece.len()].copy_from_slice(piece);
    }
    Some(joined)
}

#[cfg(test)]
mod tests {
    use offld_linker::Store;

    use super::*;

    #[test]
    fn new_pieces_cover_the_old_ones_and_the_file_stays() {
        let contents: Vec<u8> = (0..100_000_u32).map(|index| (index % 251) as u8).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), &contents).unwrap();
        let store = Store::default();
        let input = store.open(file.path()).unwrap();
        let old = &input.bytes[777..];
        let pieces = [vec![1; 50].into(), old[50..60_000].into(), vec![2; 9].into(), old[60_009..90_000].into()];

        assert_eq!(*join(&input, old, &pieces).unwrap(), pieces.concat());
        assert_eq!(input.bytes, contents);
        assert!(join(&input, old, &pieces[1..]).is_none());
        assert!(join(&Input::new("in memory", input.bytes), old, &pieces).is_none());
    }
}
