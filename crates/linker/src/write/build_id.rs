//! The build id: a hash of the digests of the tasks, in file order, with the id itself zero.

use crate::layout::Image;
use crate::options::{BuildId, Options};
use crate::synthetic::{BUILD_ID_OFFSET, SyntheticSection};

pub(super) type Digest = [u8; 32];

pub(super) fn is_computed(options: &Options) -> bool {
    matches!(options.sections.build_id, BuildId::Fast(_) | BuildId::Strong(_))
}

pub(super) fn digest(options: &Options, bytes: &[u8]) -> Digest {
    let mut digest = Digest::default();
    match options.sections.build_id {
        BuildId::Fast(_) => digest[..16].copy_from_slice(&twox_hash::XxHash3_128::oneshot(bytes).to_le_bytes()),
        BuildId::Strong(_) => digest = blake3::hash(bytes).into(),
        BuildId::None | BuildId::Given(_) => {}
    }
    digest
}

/// The id and its offset in the file, if one is to be computed.
pub(super) fn finish<'d>(image: &Image<'_, '_>, digests: impl Iterator<Item = &'d Digest>) -> Option<(u64, Vec<u8>)> {
    let (BuildId::Fast(size) | BuildId::Strong(size)) = image.plan.link.options.sections.build_id else { return None };
    let output =
        image.outputs.of_synthetic(SyntheticSection::BuildId).filter(|&id| image.outputs.list[id].occupies_file())?;
    let extent = &image.layout.extents[output];
    let mut hasher = blake3::Hasher::new();
    let mut id = vec![0; size];
    for digest in digests {
        hasher.update(digest);
    }
    hasher.finalize_xof().fill(&mut id);
    let note_offset = extent.offset + (image.layout.synthetic_address(SyntheticSection::BuildId) - extent.address);
    Some((note_offset + BUILD_ID_OFFSET, id))
}
