//! Offload bundles, compressed bundles and offload containers, as bytes.
//!
//! To read, find each [`Stored`] bundle, [`unpack`](Stored::unpack) it and take its
//! [`entries`](Unpacked::entries). To write, lay entries out with [`write_bundle`], then [`compress`] the pieces or
//! write them as they are. Nothing here knows ELF.

mod compressed;
mod container;
mod entry_id;
mod error;
mod fields;
mod plain;
mod stored;
mod target_id;
mod text;

pub use compressed::{CompressedHeader, Compression, ContentHash, Method, compress, has_stray_magic, recompress};
pub use container::{CONTAINER_SECTION, Image, OffloadKind, is_container, read_containers};
pub use entry_id::{EntryId, HOST_ENTRY_ID, entry_id_of_section, section_name};
pub use error::{Error, Result};
pub use plain::{Entry, NewEntry, PAGE_ALIGNMENT, Pieces, read_bundle, total_size, write_bundle, zeros};
pub use stored::{Stored, Unpacked, is_bundle, is_known_bundle, walk};
pub use target_id::TargetId;
pub use text::{read_text_bundle, write_text_bundle};
pub use zstd::zstd_safe::version_number as zstd_version;
