//! Checked reads of little-endian fields.

/// Reads fields in order from the bytes that it holds. Each read gives `None` if too few are left.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        let length = usize::try_from(length).ok()?;
        self.0.split_off(..length)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.bytes(N as u64)?.try_into().ok()
    }
}

/// The `size` bytes at `offset`, if they are all there.
pub(crate) fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    Fields(rest(bytes, offset)?).bytes(size)
}

/// The bytes from `offset` on, unless that is past their end.
pub(crate) fn rest(bytes: &[u8], offset: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)
}

/// The offset of the first byte from `start` on that is not padding.
pub(crate) fn skip_padding(bytes: &[u8], start: usize) -> Option<usize> {
    let padding = bytes.get(start..)?.iter().position(|&byte| byte != 0)?;
    Some(start + padding)
}
