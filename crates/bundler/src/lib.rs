//! Offload bundles, compressed bundles, offload containers and fat binaries, as bytes.
//!
//! To read, find each [`StoredBundle`], [`unpack`](StoredBundle::unpack) it and take its
//! [`entries`](UnpackedBundle::entries). To write, lay entries out with [`write_bundle`], then [`compress`] the pieces or
//! write them as they are. Nothing here reads or writes ELF.

pub mod fat_binary;
mod format;
mod host_object;
mod select;

pub use format::compressed::{
    CompressedHeader, Compression, CompressionMethod, ContentHash, compress, has_stray_magic,
};
pub use format::container::{OffloadImage, OffloadKind, is_container, read_containers, write_container};
pub use format::error::{Error, Result};
#[doc(hidden)]
pub use format::kpack;
pub use format::pieces::{Pieces, total_size, zeros};
pub use format::plain::{BundleEntry, NewBundleEntry, PAGE_ALIGNMENT, read_bundle, write_bundle};
pub use format::stored::{StoredBundle, UnpackedBundle, is_bundle, is_known_bundle, recompress, walk};
pub use format::text::{read_text_bundle, write_text_bundle};
pub use host_object::{CONTAINER_SECTION, SEALED_CONTAINER_SECTION, entry_id_of_section, section_name};
pub use select::entry_id::{EntryId, HOST_ENTRY_ID};
pub use select::request::EntryRequest;
pub use select::target_id::TargetId;
pub use zstd::zstd_safe::version_number as zstd_version;

// The names that these types had in release 0.1.0.
pub use self::{
    BundleEntry as Entry, CompressionMethod as Method, NewBundleEntry as NewEntry, OffloadImage as Image,
    StoredBundle as Stored, UnpackedBundle as Unpacked,
};
