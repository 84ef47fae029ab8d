//! Small changes to a large file, which is not copied for them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use offld_bundler::Pieces;

use super::file::Checked;

/// New bytes, by their offset in the old file.
#[derive(Default)]
pub(super) struct Patches(BTreeMap<u64, Vec<u8>>);

impl Patches {
    pub fn set(&mut self, offset: u64, bytes: &[u8]) {
        self.0.insert(offset, bytes.to_vec());
    }

    pub fn set_word(&mut self, offset: u64, value: u64) {
        self.set(offset, &value.to_le_bytes());
    }

    /// All of `bytes` with the patches, and with `filling` in the place of `hole`.
    pub fn apply_around<'a>(
        &self,
        bytes: &'a [u8],
        hole: Range<u64>,
        filling: impl IntoIterator<Item = Cow<'a, [u8]>>,
    ) -> Checked<Pieces<'a>> {
        if self.0.range(hole.clone()).next().is_some() {
            return Err("one of its tables overlaps .hip_fatbin".into());
        }
        let mut pieces = self.apply(bytes, 0..hole.start)?;
        pieces.extend(filling);
        pieces.extend(self.apply(bytes, hole.end..bytes.len() as u64)?);
        Ok(pieces)
    }

    /// The `range` of `bytes`, with the patches that start there.
    fn apply<'a>(&self, bytes: &'a [u8], range: Range<u64>) -> Checked<Pieces<'a>> {
        let mut pieces = Pieces::new();
        let mut position = range.start;
        for (&offset, patch) in self.0.range(range.clone()) {
            let end = offset + patch.len() as u64;
            if offset < position || end > range.end {
                return Err("its tables overlap".into());
            }
            pieces.push(Cow::Borrowed(&bytes[position as usize..offset as usize]));
            pieces.push(Cow::Owned(patch.clone()));
            position = end;
        }
        pieces.push(Cow::Borrowed(&bytes[position as usize..range.end as usize]));
        Ok(pieces)
    }
}
