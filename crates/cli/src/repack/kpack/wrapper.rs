//! The two forms of the record that a constructor passes to `__hipRegisterFatBinary`.

use offld_bundler::kpack;

pub(crate) const SECTION: &[u8] = b".hipFatBinSegment";
pub(crate) const SIZE: usize = 24;
pub(crate) const POINTER_OFFSET: usize = 8;
pub(crate) const INDEX_OFFSET: usize = 16;

/// The magic number `HIPF`, and version 1.
pub(crate) const BUNDLE_HEADER: &[u8; 8] = b"FPIH\x01\0\0\0";

/// Whether `bytes` start with a wrapper that points to a bundle.
pub(crate) fn leads_to_bundle(bytes: &[u8]) -> bool {
    bytes.len() >= SIZE && bytes.starts_with(BUNDLE_HEADER)
}

/// Makes the wrapper at the start of `bytes` ask for the entries with this index. Its pointer is the caller's to change.
pub(crate) fn set_index(bytes: &mut [u8], index: u32) {
    bytes[..POINTER_OFFSET].copy_from_slice(kpack::WRAPPER_HEADER);
    bytes[INDEX_OFFSET..SIZE].copy_from_slice(&u64::from(index).to_le_bytes());
}

/// The index in the wrapper at the start of `bytes`, if that points to a marker.
pub(crate) fn index(bytes: &[u8]) -> Option<u32> {
    if !bytes.starts_with(kpack::WRAPPER_HEADER) {
        return None;
    }
    Some(u32::from_le_bytes(*bytes.get(INDEX_OFFSET..)?.first_chunk()?))
}
