//! Bytes in parts, so that large payloads need not be copied to be joined.

use std::borrow::Cow;

/// Bytes in parts, in order.
pub type Pieces<'a> = Vec<Cow<'a, [u8]>>;

/// The size of pieces once joined.
pub fn total_size(pieces: &[Cow<'_, [u8]>]) -> u64 {
    pieces.iter().map(|piece| piece.len() as u64).sum()
}

/// `count` bytes of padding.
pub fn zeros<'a>(count: u64) -> impl Iterator<Item = Cow<'a, [u8]>> {
    static ZEROS: [u8; 4096] = [0; 4096];
    (0..count).step_by(ZEROS.len()).map(move |done| {
        let length = (count - done).min(ZEROS.len() as u64);
        Cow::Borrowed(&ZEROS[..length as usize])
    })
}
